// Any bytes give records or a DataError, in the format that INFEED_FUZZ_FORMAT names.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "dataset/arrays.h"
#include "dataset/files.h"
#include "dataset/formats/formats.h"
#include "infeed/error.h"
#include "storage/compression/decompressor.h"
#include "storage/unpack.h"

namespace infeed {
namespace {

Format chosen_format() {
  const std::string name = std::getenv("INFEED_FUZZ_FORMAT");  // NOLINT(concurrency-mt-unsafe)
  int number = 0;
  while (name_of(static_cast<Format>(number)) != name) ++number;
  return static_cast<Format>(number);
}

// A mutation would seldom get past a checksum, so half of the inputs have theirs mended.
void mend_tar(std::string& bytes) {
  for (std::size_t at = 0; at + 512 <= bytes.size(); at += 512) {
    if (bytes.compare(at + 257, 5, "ustar") != 0) continue;
    bytes.replace(at + 148, 8, 8, ' ');
    int sum = 0;
    for (const std::uint8_t byte : as_bytes(bytes).subspan(at, 512)) sum += byte;
    bytes.replace(at + 148, 6, fmt::format("{:06o}", sum));
  }
}

std::string framed(std::string_view example) {
  const auto with_checksum = [](Bytes bytes) {
    const std::uint32_t checksum = tfrecord_checksum(bytes);
    return std::string(as_text(bytes)).append(as_text(bytes_of(checksum)));
  };
  return with_checksum(bytes_of(std::uint64_t{example.size()})) + with_checksum(as_bytes(example));
}

void read_all(const ShardFormat& format, const Shard& shard) {
  Window window(shard);
  const IndexDraft index = format.index(window);
  const auto reader = format.make_reader();
  Datum datum;
  for (std::int64_t number = 0; number + 1 < std::ssize(index.starts); ++number) {
    const Located record{shard,  as_bytes(index.notes), index.columns,
                         number, index.starts[number],  index.starts[number + 1]};
    try {
      reader->load(record);
      for (int column = 0; column < std::ssize(index.columns); ++column) {
        reader->get(record, {number, column}, datum);
        if (datum.kind == Datum::Kind::kText) parse_number(as_text(datum.bytes), datum.decimal);
        parse_number_list(as_text(datum.bytes));
        datum.pack();
        datum.to_value();
      }
    } catch (const DataError&) {
      format.location(record);
    }
  }
}

}  // namespace
}  // namespace infeed

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace infeed;
  static const Format format = chosen_format();
  if (size == 0) return 0;
  std::string bytes(as_text({data, size}));
  if (format == Format::kWebDataset && size % 2 == 0) mend_tar(bytes);
  if (format == Format::kTfRecord && !begins_tfrecord(bytes)) bytes = framed(bytes);
  try {
    const MemoryShard shard(as_bytes(bytes));
    if (is_compressed(bytes)) unpacked_head(shard, 1 << 16);
    read_all(*make_format(format, {.max_record_bytes = 4096}), shard);
  } catch (const DataError&) {
    return 0;
  }
  return 0;
}
