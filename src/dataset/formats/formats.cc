#include "dataset/formats/formats.h"

#include "base/fail.h"
#include "base/words.h"
#include "storage/compression/decompressor.h"

namespace infeed {

std::string Stretch::describe_record(std::int64_t number, std::int64_t start) const {
  return fmt::format(
      "its record {}at byte {}",
      records_before == kUncounted ? "" : fmt::format("{} ", records_before + number),
      with_commas(offset + start));
}

void ShardFormat::fail_too_large(std::string_view where) const {
  fail<DataError>(
      "{} is longer than the limit of {}. If that is right, raise open(max_record_bytes=...)",
      where, counted(max_record_bytes_, "byte"));
}

void ShardFormat::check_column_count(std::size_t count) {
  if (count <= kMostColumns) return;
  fail<DataError>("it has more than the limit of {} columns. Gather the values into lists",
                  with_commas(kMostColumns));
}

bool is_compressed(const Shard& shard) {
  const std::string head = shard.head(512);
  return !begins_tfrecord(head) && !begins_tar(head) && !begins_mds(head) && is_compressed(head);
}

std::unique_ptr<ShardFormat> make_format(Format format, const OpenOptions& options) {
  switch (format) {
    case Format::kWebDataset: return tar_format(options);
    case Format::kTfRecord: return tfrecord_format(options);
    case Format::kCsv: return csv_format(options, ',');
    case Format::kTsv: return csv_format(options, '\t');
    case Format::kJsonLines: return json_lines_format(options);
    case Format::kArrayRecord: return array_record_format(options);
    case Format::kMds: return mds_format(options);
    default: return text_format(options);
  }
}

}  // namespace infeed
