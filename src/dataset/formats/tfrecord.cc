// TFRecord files of tf.train.Example. A record is
//   u64 length, u32 checksum of the length, u8[length], u32 checksum of those bytes

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "base/words.h"
#include "dataset/formats/example.h"
#include "dataset/formats/formats.h"

namespace infeed {
namespace {

constexpr std::int64_t kHeaderBytes = 12;
constexpr std::int64_t kFramingBytes = kHeaderBytes + 4;

// Of bytes that end with theirs.
bool checksum_holds(Bytes bytes) {
  return tfrecord_checksum(bytes.first(bytes.size() - 4)) ==
         load<std::uint32_t>(bytes.last(4).data());
}

// Of a record with its framing.
void parse_record(Bytes record, Example& example) {
  if (!checksum_holds(record.first(kHeaderBytes)) ||
      !checksum_holds(record.subspan(kHeaderBytes))) {
    fail<DataError>("its checksum (CRC-32C) is wrong, so its bytes are corrupt");
  }
  example.parse(record.subspan(kHeaderBytes, record.size() - kFramingBytes));
}

class TfRecordReader final : public RecordReader {
 public:
  void load(const Located& record) override { parse_record(record.bytes(bytes_), example_); }

  void get(const Located& record, const Wanted& wanted, Datum& out) override {
    example_.get(record.columns[wanted.column], out);
  }

 private:
  ByteBuffer bytes_;
  Example example_;
};

class TfRecord final : public ShardFormat {
 public:
  using ShardFormat::ShardFormat;

  IndexDraft index(Window& window) const override {
    std::any none;
    return split(window, {}, none).index;
  }

  // The columns are the features of all small records, but of only the first few large ones.
  Split split(Window& window, const Stretch& stretch, std::any& /*layout*/) const override {
    constexpr std::int64_t kSmallBytes = 16 << 10;
    int large_ones_left = 16;
    IndexDraft draft{.starts = {0}};
    ColumnSet columns;
    Example example;
    std::string first_fault;
    std::int64_t at = 0;
    for (; at < window.size(); draft.starts.push_back(at)) {
      const auto name = [&] {
        return stretch.records_before == Stretch::kUncounted
                   ? "the record at byte " + with_commas(stretch.offset + at)
                   : fmt::format("record {}",
                                 stretch.records_before + std::ssize(draft.starts) - 1);
      };
      const std::int64_t size = size_of_record(window, at, name);
      if (size > window.size() - at) {
        if (!stretch.ends_record) break;
        fail<DataError>(
            "the file is truncated: it ends inside {}, after {}. Copy or download it again", name(),
            counted(stretch.offset + window.size(), "byte"));
      }
      try {
        if (stretch.finds_columns && (size <= kSmallBytes || large_ones_left-- > 0)) {
          parse_record(as_bytes(window.from(at, size).substr(0, size)), example);
          example.add_names(columns);
        }
      } catch (const SequenceExample& error) {
        fail<DataError>("{}: {}. Write each sequence as lists in an Example", name(), error.what());
      } catch (const DataError& error) {
        if (first_fault.empty()) first_fault = fmt::format("{}: {}", name(), error.what());
      }
      check_column_count(columns.names().size());
      at += size;
    }
    draft.columns = columns.names();
    if (draft.columns.empty() && !first_fault.empty())
      fail<DataError>("{}. Write the file again", first_fault);
    std::ranges::sort(draft.columns);  // Writers give them in any order.
    return {std::move(draft), at};
  }

  bool can_enter(std::string_view /*head*/) const override { return true; }

  // A length and its checksum. No record is as long as 2**40 bytes.
  std::optional<std::int64_t> entry(Window& window, const Stretch& stretch) const override {
    const std::string_view bytes = window.from(0, window.size());
    constexpr std::string_view kHighBytes("\0\0\0", 3);
    for (std::size_t at = 5; (at = bytes.find(kHighBytes, at)) != std::string_view::npos; ++at) {
      if (begins_tfrecord(bytes.substr(at - 5))) return at - 5;
    }
    return stretch.ends_file ? std::optional(window.size()) : std::nullopt;
  }

  std::unique_ptr<RecordReader> make_reader() const override {
    return std::make_unique<TfRecordReader>();
  }

 private:
  // With its framing.
  template <class Name>
  std::int64_t size_of_record(Window& window, std::int64_t at, const Name& name) const {
    const std::string_view header = window.from(at, kHeaderBytes);
    if (header.size() < kHeaderBytes) return kFramingBytes;
    if (!begins_tfrecord(header)) {
      fail<DataError>(
          "{} has a length whose checksum (CRC-32C) is wrong, so the file is corrupt or no "
          "TFRecord. Copy or download it again",
          name());
    }
    const auto length = load<std::uint64_t>(as_bytes(header).data());
    if (std::cmp_greater(length, max_record_bytes_)) fail_too_large(name());
    return static_cast<std::int64_t>(length) + kFramingBytes;
  }
};

}  // namespace

std::uint32_t tfrecord_checksum(Bytes bytes) {
  constexpr std::size_t kMostAtOnce = 1 << 30;
  std::uint32_t crc = ~0U;
  for (; !bytes.empty(); bytes = bytes.subspan(std::min(bytes.size(), kMostAtOnce))) {
    crc = crc32_iscsi(const_cast<std::uint8_t*>(bytes.data()),
                      static_cast<int>(std::min(bytes.size(), kMostAtOnce)), crc);
  }
  return std::rotr(~crc, 15) + 0xA282EAD8;
}

bool begins_tfrecord(std::string_view head) {
  return head.size() >= kHeaderBytes && checksum_holds(as_bytes(head.substr(0, kHeaderBytes)));
}

std::unique_ptr<ShardFormat> tfrecord_format(const OpenOptions& options) {
  return std::make_unique<TfRecord>(options);
}

}  // namespace infeed
