// An input's first byte is the size of a file of ids. The rest is its index, or else the file
// itself. It gives a DataError, or documents that lie in the file and in order.

#include <algorithm>
#include <cstdlib>

#include "dataset/formats/token_file.h"
#include "infeed/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace infeed;
  if (size == 0) return 0;
  const std::vector<std::uint8_t> zeros(data[0]);
  const MemoryShard ids({zeros, nullptr});
  const MemoryShard rest({Bytes(data, size).subspan(1), nullptr});
  try {
    const TokenLayout layout =
        data[0] < 255 ? TokenLayout(ids, &rest, {}) : TokenLayout(rest, nullptr, {});
    for (const std::int64_t first : {layout.documents() / 2, std::int64_t{0}}) {
      const std::vector<std::int64_t> starts = layout.starts(first, layout.documents());
      if (!std::ranges::is_sorted(starts) || starts.front() < 0 || starts.back() > layout.tokens())
        std::abort();
    }
  } catch (const DataError&) {
    return 0;
  }
  return 0;
}
