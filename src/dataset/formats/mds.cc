// A shard of Mosaic's MDS:
//   u32 count, u32 starts[count + 1], JSON that describes the columns, the records
// A record is a u32 size for each column that has no fixed one, and then the values.
//
// The notes are that JSON.

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/words.h"
#include "dataset/formats/formats.h"
#include "dataset/formats/mds_encoding.h"
#include "dataset/formats/protobuf.h"

namespace infeed {
namespace {

constexpr std::int64_t kLargestDescription = 16 << 20;

struct MdsColumn {
  std::string name;
  MdsEncoding encoding;
  std::uint64_t fixed_size;  // Or zero.
};

std::vector<MdsColumn> mds_columns(std::string_view description) {
  std::vector<MdsColumn> columns;
  try {
    simdjson::dom::parser parser;
    const simdjson::dom::element root = parser.parse(description.data(), description.size());
    const simdjson::dom::array encodings = root["column_encodings"];
    const simdjson::dom::array sizes = root["column_sizes"];
    auto encoding = encodings.begin();
    auto size = sizes.begin();
    for (const std::string_view name : root["column_names"]) {
      if (encoding == encodings.end() || size == sizes.end())
        throw simdjson::simdjson_error(simdjson::INDEX_OUT_OF_BOUNDS);
      columns.push_back({std::string(name), MdsEncoding(std::string(std::string_view(*encoding))),
                         (*size).is_null() ? 0 : std::uint64_t(*size)});
      ++encoding;
      ++size;
    }
  } catch (const simdjson::simdjson_error&) {
    fail<DataError>("its header does not describe its columns. Copy or download it again");
  }
  return columns;
}

class MdsReader final : public RecordReader {
 public:
  void load(const Located& record) override {
    if (as_text(record.notes) != description_) {
      columns_ = mds_columns(as_text(record.notes));
      description_ = as_text(record.notes);
    }
    protobuf::Reader rest(record.bytes(bytes_));
    values_.clear();
    try {
      protobuf::Reader sizes(
          rest.take(4 * std::ranges::count(columns_, 0, &MdsColumn::fixed_size)));
      for (const MdsColumn& column : columns_) {
        values_.push_back(rest.take(column.fixed_size != 0
                                        ? column.fixed_size
                                        : infeed::load<std::uint32_t>(sizes.take(4).data())));
      }
      if (!rest.empty()) throw protobuf::Malformed();
    } catch (const protobuf::Malformed&) {
      fail<DataError>("the sizes of its values do not add up, so its bytes are corrupt");
    }
  }

  void get(const Located& /*record*/, const Wanted& wanted, Datum& out) override {
    columns_[wanted.column].encoding.decode(values_[wanted.column], parser_, out);
  }

 private:
  std::string description_;
  std::vector<MdsColumn> columns_;
  ByteBuffer bytes_;
  std::vector<Bytes> values_;
  JsonParser parser_;
};

class Mds final : public ShardFormat {
 public:
  using ShardFormat::ShardFormat;

  IndexDraft index(Window& window) const override {
    std::optional<IndexDraft> header = read_header(window);
    check_size(header, window.size());
    return std::move(header).value();
  }

  Split split(Window& window, const Stretch& stretch, std::any& layout) const override {
    if (!layout.has_value()) layout = std::optional<IndexDraft>();
    auto& header = std::any_cast<std::optional<IndexDraft>&>(layout);
    if (stretch.offset == 0) header = read_header(window);
    const std::int64_t end = stretch.offset + window.size();
    if (stretch.ends_file) check_size(header, end);
    if (!header) return {};
    IndexDraft draft{.notes = header->notes, .columns = header->columns};
    const std::vector<std::int64_t>& starts = header->starts;
    for (auto start = starts.begin() + std::min(stretch.records_before, std::ssize(starts));
         start != starts.end() && *start >= stretch.offset && *start <= end; ++start)
      draft.starts.push_back(*start - stretch.offset);
    const std::int64_t bytes = draft.starts.empty() ? 0 : draft.starts.back();
    return {std::move(draft), bytes};
  }

  std::unique_ptr<RecordReader> make_reader() const override {
    return std::make_unique<MdsReader>();
  }

 private:
  // Nothing if the window ends inside it.
  std::optional<IndexDraft> read_header(Window& window) const {
    const auto word_at = [&](std::int64_t index) -> std::int64_t {
      return load<std::uint32_t>(as_bytes(window.from(4 * index, 4)).data());
    };
    if (window.size() < 8) return std::nullopt;
    const std::int64_t count = word_at(0);
    const std::int64_t description = 4 * (count + 2);
    const std::int64_t size = word_at(1) - description;
    if (size <= 0 || size > kLargestDescription) fail_corrupt();
    if (description + size > window.size()) return std::nullopt;
    IndexDraft header{.starts = {word_at(1)}};
    for (std::int64_t record = 0; record < count; ++record) {
      const std::int64_t bytes = word_at(record + 2) - header.starts.back();
      if (bytes <= 0) fail_corrupt();
      if (bytes > max_record_bytes_) fail_too_large(fmt::format("record {}", record));
      header.starts.push_back(header.starts.back() + bytes);
    }
    header.notes = window.from(description, size).substr(0, size);
    for (const MdsColumn& column : mds_columns(header.notes)) header.columns.push_back(column.name);
    check_column_count(header.columns.size());
    return header;
  }

  static void check_size(const std::optional<IndexDraft>& header, std::int64_t size) {
    if (header && header->starts.back() == size) return;
    if (header && header->starts.back() < size) fail_corrupt();
    fail<DataError>("the file is truncated: it ends after {}. Copy or download it again",
                    counted(size, "byte"));
  }

  [[noreturn]] static void fail_corrupt() {
    fail<DataError>(
        "its header is not that of an MDS shard. Copy it again, or if it is compressed with Brotli "
        "or Snappy, unpack it");
  }
};

}  // namespace

bool begins_mds(std::string_view head) {
  if (head.size() < 12) return false;
  const auto word_at = [&](std::size_t index) -> std::int64_t {
    return load<std::uint32_t>(&as_bytes(head)[4 * index]);
  };
  const std::int64_t description = 4 * (word_at(0) + 2);
  if (word_at(1) <= description || word_at(1) > description + kLargestDescription) return false;
  for (std::size_t word = 2; word < std::min<std::size_t>(description, head.size()) / 4; ++word) {
    if (word_at(word) <= word_at(word - 1)) return false;
  }
  return description >= std::ssize(head) || head.substr(description).starts_with('{');
}

std::unique_ptr<ShardFormat> mds_format(const OpenOptions& options) {
  return std::make_unique<Mds>(options);
}

}  // namespace infeed
