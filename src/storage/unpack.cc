#include "storage/unpack.h"

#include <algorithm>
#include <vector>

#include "base/decode_text.h"
#include "base/fail.h"
#include "base/words.h"
#include "storage/compression/decompressor.h"

namespace infeed {
namespace {

constexpr std::size_t kPieceBytes = 256 << 10;
constexpr std::int64_t kHarmlessBytes = 256 << 20;

}  // namespace

UnpackedHead unpacked_head(const Shard& shard, std::size_t count) {
  Window window(shard);
  const auto decompressor = make_decompressor(window);
  std::vector<std::uint8_t> head(count);
  std::size_t filled = 0;
  for (std::size_t more = 1; more > 0 && filled < count; filled += more)
    more = decompressor->next(std::span(head).subspan(filled));
  return {std::string(as_text(Bytes(head).first(filled))), decompressor->member_name()};
}

void decompress(Window& from, double max_expansion, const Sink& to) {
  const auto decompressor = make_decompressor(from);
  std::vector<std::uint8_t> piece(kPieceBytes);
  std::int64_t total = 0;
  while (const std::size_t count = decompressor->next(piece)) {
    total += static_cast<std::int64_t>(count);
    if (total > kHarmlessBytes &&
        static_cast<double>(total) >
            max_expansion * static_cast<double>(decompressor->consumed())) {
      fail<DataError>(
          "its first {} inflate to {}, more than the limit of {:g} times. If that is right, raise "
          "open(max_expansion=...)",
          in_binary_units(static_cast<double>(decompressor->consumed())),
          in_binary_units(static_cast<double>(total)), max_expansion);
    }
    to(Bytes(piece).first(count));
  }
}

void convert_to_utf8(Window& from, const std::string& encoding, const Sink& to) {
  TextDecoder decoder(encoding);
  std::string text;
  std::int64_t line = 1;
  for (std::int64_t offset = 0; offset < from.size(); text.clear()) {
    const std::size_t taken = decoder.decode(from.from(offset, 16).substr(0, kPieceBytes), text);
    if (taken == 0) {
      fail<DataError>(
          "line {} is not valid {}, at byte {}. Correct it, or pass the right encoding=",
          with_commas(line), encoding, with_commas(offset));
    }
    offset += static_cast<std::int64_t>(taken);
    line += std::ranges::count(text, '\n');
    to(as_bytes(text));
  }
}

}  // namespace infeed
