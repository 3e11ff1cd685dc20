#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "audio/decoder.h"
#include "dataset/datum.h"

namespace infeed {

struct Extent;

struct Column {
  std::string name;
  std::vector<std::string> classes{};  // The names of its numbers, if they have names.
  std::string time_type{};             // NumPy's, if its integers are times.
  bool has_one_type = false;           // Whether the first value tells the type of all.
  bool is_unseen = false;              // Whether it is only one that a stream may yet show.
};

// Where records lie, which decides what is worth staging.
enum class Medium {
  kFiles,   // One for each record.
  kShards,  // Many in each file.
  kMemory,
  kCode,  // A user's, whose results may be random.
};

// A message whose way out is an option of open(), with stream() in its place.
std::string worded_for_streams(std::string message);

// One use of a record.
struct SampleRef {
  std::int64_t record;      // The table's number.
  std::uint64_t key = 0;    // Of the seed, the epoch and the record, for random numbers.
  std::int64_t serial = 0;  // Counts the samples of one cursor.
};

// One thread's position in the sources that it reads, so that a record is parsed once for all its
// columns. The sources must outlive it.
class Cursor {
 public:
  // The sample under way, and then those that the same thread will make next.
  std::span<const SampleRef> samples;
  std::int64_t oldest_serial = 0;  // Samples before this one are over.
  double borrowed_seconds = 0;     // Of its reads, spent waiting while another thread computed.

  SampleRef new_sample(std::int64_t record, std::uint64_t key = 0) {
    return {record, key, serials_++};
  }

  // What `owner` keeps here.
  template <class State>
  State& state(const void* owner) {
    for (const auto& [found, kept] : states_) {
      if (found == owner) return *static_cast<State*>(kept.get());
    }
    return *static_cast<State*>(
        states_.emplace_back(owner, std::make_shared<State>()).second.get());
  }

 private:
  std::int64_t serials_ = 0;
  std::vector<std::pair<const void*, std::shared_ptr<void>>> states_;
};

struct Wanted {
  std::int64_t record;  // The source's number.
  int column;
  // For a value that is a file, and could be refused before it is read.
  std::int64_t max_bytes = std::numeric_limits<std::int64_t>::max();
  // Whether boxes may come in a BoxFrame of 1 by 1, which saves reading their photo.
  bool takes_fractions = false;
};

// A column of arrays of one type, which can be read in part, however long they are.
class RawArrays {
 public:
  virtual DType dtype() const = 0;
  virtual std::int64_t length(std::int64_t record) const = 0;
  virtual void read_from(std::int64_t record, std::int64_t first,
                         std::span<std::uint8_t> out) const = 0;

 protected:
  ~RawArrays() = default;
};

// A file that has been opened but not read, and the part of it that a record has.
struct ClipFile {
  std::unique_ptr<StoredShard> file;
  audio::Stretch stretch{};
};

// The records of one format, as they lie in storage. Immutable, so any thread may call.
// What reads a record throws with the cause alone, for the caller to add the location.
class Source {
 public:
  struct Summary {
    std::string format;
    Medium medium = Medium::kFiles;
    std::string location{};  // For messages. Of files, it is absolute, with links resolved.
    std::string identity{};  // Shared by sources whose records of one key and version are the same.
    std::int64_t records = 0;
    std::vector<Column> columns{};
    std::uint64_t fingerprint = 0;  // Of all the records' keys, in order.
    bool remote = false;            // Whether a read may download.

    bool serial = false;  // Whether its code takes one call at a time.
    // How earlier releases misread it, if they did. Their states are refused for that.
    std::string correction{};
    // Then `records` counts only a sample, and other records are numbered as they pass.
    bool streamed = false;

    // A few letters of the location, for the name of a file.
    std::string title() const;
  };

  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  const Summary& summary() const { return summary_; }

  // A hash of the record's name within the source, so it stays when the source moves.
  virtual std::uint64_t key(std::int64_t record) const;

  // The file that holds the record, and the same with its line or name.
  virtual std::string path(std::int64_t /*record*/) const { return summary_.location; }
  virtual std::string location(std::int64_t record) const { return path(record); }

  // Of a stream, the record's number within its file, or -1 where that is not known.
  virtual std::int64_t number_in_file(std::int64_t /*record*/) const { return -1; }

  virtual void read(const Wanted& wanted, Cursor& cursor, Datum& out) const = 0;

  virtual const RawArrays* raw_arrays(int /*column*/) const { return nullptr; }

  // For a value that is a file of its own, whose header may be all that the caller needs.
  virtual std::optional<ClipFile> open_clip(const Wanted& /*wanted*/, Cursor& /*cursor*/) const {
    return std::nullopt;
  }

  // The version of what `read` would give now.
  virtual Version version(const Wanted& wanted, Cursor& cursor) const;

  // Adds what `read` would download.
  virtual void list_downloads(const Wanted& /*wanted*/, Cursor& /*cursor*/,
                              std::vector<Extent>& /*extents*/) const {}

  // Calls `use` with each column, of any source, whose stored values make up this one.
  using ColumnVisitor = std::function<void(const Source&, int)>;
  virtual void visit_inputs(int column, const ColumnVisitor& use) const { use(*this, column); }

  // Throws StorageError, with the path, if the source is no longer what was opened.
  virtual void verify() const {}

 protected:
  Source(std::string format, Medium medium) : summary_{std::move(format), medium} {}

  // For a source in memory, whose records have no names: from a sample of the values.
  void identify_by_content();

  Summary summary_;
};

}  // namespace infeed
