// Any bytes give records or a DataError, in the format that INFEED_FUZZ_FORMAT names.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "dataset/arrays.h"
#include "dataset/files.h"
#include "dataset/formats/formats.h"
#include "dataset/formats/riegeli.h"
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

std::string with_riegeli_checksum(std::initializer_list<std::uint64_t> words) {
  std::string header;
  for (const std::uint64_t word : words) header += as_text(bytes_of(word));
  return std::string(as_text(bytes_of(riegeli::checksum(as_bytes(header))))) + header;
}

// The first byte is the count of records, and the rest is their chunk.
std::string as_one_block(std::string_view bytes) {
  const auto chunk = [](std::uint64_t type, std::uint64_t records, std::string_view data) {
    return with_riegeli_checksum({data.size(), riegeli::checksum(as_bytes(data)),
                                  records << 8 | type, records > 0 ? 4096U : 0U})
        .append(data);
  };
  std::string file = with_riegeli_checksum({0, 64}) + chunk('s', 0, "") +
                     chunk('r', as_bytes(bytes)[0], bytes.substr(1, 8192));
  return file + chunk('p', 0, std::string(riegeli::kBlockBytes - file.size() - 40, '\0'));
}

// Of exactly their size and the padding, so that a read past that shows.
MemoryShard padded(std::string_view bytes) {
  const auto copy = std::make_shared<std::vector<std::uint8_t>>(bytes.size() + Window::kPadding);
  std::ranges::copy(bytes, copy->begin());
  return MemoryShard({Bytes(*copy).first(bytes.size()), copy});
}

void read_all(const ShardFormat& format, const Shard& shard, const IndexDraft& index) {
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

// In stretches, as a stream does.
void split_all(const ShardFormat& format, std::string_view bytes, Stretch stretch) {
  std::any layout;
  for (std::size_t size = 1 + bytes.size() / 3; std::cmp_less(stretch.offset, bytes.size());) {
    const MemoryShard shard = padded(bytes.substr(stretch.offset, size));
    stretch.ends_record = stretch.ends_file = stretch.offset + size >= bytes.size();
    Window window(shard);
    const Split split = format.split(window, stretch, layout);
    if (split.bytes < 0 || split.bytes > shard.size()) std::abort();
    read_all(format, padded(split.decoded ? *split.decoded : shard.head(split.bytes)), split.index);
    if (split.bytes == 0 && stretch.ends_file) return;
    size *= split.bytes == 0 ? 2 : 1;
    stretch.offset += split.bytes;
    if (stretch.records_before != Stretch::kUncounted)
      stretch.records_before += std::max<std::int64_t>(std::ssize(split.index.starts) - 1, 0);
  }
}

void enter(const ShardFormat& format, std::string_view bytes) {
  Stretch stretch{std::ssize(bytes) / 2, Stretch::kUncounted, Stretch::kUncounted};
  if (stretch.offset == 0 || !format.can_enter(bytes)) return;
  const MemoryShard shard = padded(bytes.substr(stretch.offset));
  Window window(shard);
  const std::int64_t entry = format.entry(window, stretch).value();
  if (entry < 0 || entry > shard.size()) std::abort();
  stretch.offset += entry;
  split_all(format, bytes, stretch);
}

template <class Use>
void ignoring_bad_data(const Use& use) {
  try {
    use();
  } catch (const DataError&) {
    return;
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
  if (format == Format::kArrayRecord && !begins_array_record(bytes)) bytes = as_one_block(bytes);
  const auto parser = make_format(format, {.max_record_bytes = 4096});
  ignoring_bad_data([&] {
    const MemoryShard shard = padded(bytes);
    if (is_compressed(bytes)) unpacked_head(shard, 1 << 16);
    Window window(shard);
    read_all(*parser, shard, parser->index(window));
  });
  ignoring_bad_data([&] { split_all(*parser, bytes, {}); });
  ignoring_bad_data([&] { enter(*parser, bytes); });
  return 0;
}
