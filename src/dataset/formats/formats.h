#pragma once

#include <any>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/source.h"
#include "infeed/dataset.h"
#include "storage/byte_range.h"
#include "storage/shard.h"

namespace infeed {

// Where a shard's records are. It is stored, so its `index_version` changes with its meaning.
struct IndexDraft {
  std::vector<std::int64_t>
      starts{};         // Of each record, and then the end; in the shard or the notes.
  std::string notes{};  // Whatever else the format needs to read them.
  std::vector<std::string> columns{};
  std::string warning{};

  void warn(std::string_view text) { (warning += warning.empty() ? "" : ". Also, ") += text; }
};

// Where some of a file's bytes lie in it. A stream sees its files a stretch at a time.
struct Stretch {
  // For the numbers of a stretch that was reached without reading what is before it.
  static constexpr std::int64_t kUncounted = -1;

  bool is_whole_file() const { return offset == 0 && ends_file; }

  // "its record 7 at byte 1,024", of the stretch's record of that number and start.
  std::string describe_record(std::int64_t number, std::int64_t start) const;

  std::int64_t offset = 0;  // Once the file is unpacked.
  std::int64_t records_before = 0;
  std::int64_t lines_before = 0;
  bool ends_record = true;
  bool ends_file = true;
  bool finds_columns = true;  // Otherwise records that name their own values leave them out.
};

// The whole records that a stretch begins with.
struct Split {
  IndexDraft index{};
  std::int64_t bytes = 0;  // That they take, which is none if it takes more to tell.
  std::int64_t lines = 0;
  std::optional<std::string> decoded{};  // What the index is of, if not of the stretch itself.
};

// One record of an indexed shard.
struct Located {
  // From `start` to `end`, where they lie in memory or else read into `buffer`.
  Bytes bytes(ByteBuffer& buffer) const { return shard.view(start, end - start, buffer); }

  const Shard& shard;
  Bytes notes;
  std::span<const std::string> columns;  // The shard's own.
  std::int64_t number;                   // Within the shard.
  std::int64_t start;
  std::int64_t end;
};

// One thread's parser, which holds the record that it loaded last.
class RecordReader {
 public:
  RecordReader() = default;
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  virtual ~RecordReader() = default;

  virtual void load(const Located& record) = 0;
  // Of that record, by the shard's own number for the column.
  virtual void get(const Located& record, const Wanted& wanted, Datum& out) = 0;
};

// A kind of file that holds many records. Any thread may call. All of it throws with the cause,
// for the caller to add the file; what `index` throws has the way out too.
class ShardFormat {
 public:
  explicit ShardFormat(const OpenOptions& options) : max_record_bytes_(options.max_record_bytes) {}
  ShardFormat(const ShardFormat&) = delete;
  ShardFormat& operator=(const ShardFormat&) = delete;
  virtual ~ShardFormat() = default;

  virtual IndexDraft index(Window& window) const = 0;
  virtual std::unique_ptr<RecordReader> make_reader() const = 0;

  // Of a stretch that begins with a record. `layout` keeps what the file's start tells of the rest.
  virtual Split split(Window& window, const Stretch& stretch, std::any& layout) const = 0;

  // Whether the records of a file that begins so can be found from any byte on, with no layout.
  virtual bool can_enter(std::string_view /*head*/) const { return false; }

  // Where a record begins, early in a stretch that begins anywhere in such a file. Nothing if it
  // takes more bytes to tell. The order of streams rests on its answers, so they must never change.
  virtual std::optional<std::int64_t> entry(Window& /*window*/, const Stretch& /*stretch*/) const {
    return std::nullopt;
  }

  // The bytes of the shard that getting a column reads.
  virtual ByteRange range_of(const Located& record, int /*column*/) const {
    return {record.start, record.end - record.start};
  }

  // "line 12". It may read the shard from its start.
  virtual std::string location(const Located& record) const { return location_in(record, {}); }
  virtual std::string location_in(const Located& record, const Stretch& stretch) const {
    return stretch.describe_record(record.number, record.start);
  }

  // How earlier releases misread a shard with these notes, if they did.
  virtual std::string_view correction(Bytes /*notes*/) const { return {}; }

  [[noreturn]] void fail_too_large(std::string_view where) const;

 protected:
  static constexpr std::size_t kMostColumns = 65536;

  static void check_column_count(std::size_t count);

  std::int64_t max_record_bytes_;
};

std::unique_ptr<ShardFormat> make_format(Format format, const OpenOptions& options);

std::unique_ptr<ShardFormat> tar_format(const OpenOptions& options);
std::unique_ptr<ShardFormat> tfrecord_format(const OpenOptions& options);
std::unique_ptr<ShardFormat> csv_format(const OpenOptions& options, char usual_delimiter);
std::unique_ptr<ShardFormat> json_lines_format(const OpenOptions& options);
std::unique_ptr<ShardFormat> text_format(const OpenOptions& options);
std::unique_ptr<ShardFormat> array_record_format(const OpenOptions& options);
std::unique_ptr<ShardFormat> mds_format(const OpenOptions& options);

// CRC-32C, rotated and offset as TensorFlow stores it.
std::uint32_t tfrecord_checksum(Bytes bytes);

// Whether these are the first bytes of one.
bool begins_tar(std::string_view head);
bool begins_tfrecord(std::string_view head);
bool begins_array_record(std::string_view head);
bool begins_mds(std::string_view head);

bool is_compressed(const Shard& shard);

}  // namespace infeed
