#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataset/files.h"
#include "dataset/source.h"
#include "storage/byte_range.h"
#include "storage/remote/piecewise_shard.h"

// What a stream reads. The order of its records rests on where runs and chunks are cut and on what
// they weigh, so none of that may ever change.
namespace infeed {

// Some records in a row, in memory. Immutable, so any thread may call.
class Chunk {
 public:
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;
  virtual ~Chunk() = default;

  std::int64_t size() const { return size_; }

  // About the memory that it takes with all its columns, its records' places included.
  std::int64_t weight() const { return bytes_ + kBytesOfPlace * size_; }

  // As a Source's, by the chunk's numbers for records and the corpus's for columns.
  virtual void read(const Wanted& wanted, Cursor& cursor, Datum& out) const = 0;
  virtual void list_downloads(const Wanted& /*wanted*/, Cursor& /*cursor*/,
                              std::vector<Extent>& /*extents*/) const {}
  virtual std::string path(std::int64_t record) const = 0;
  virtual std::string location(std::int64_t record) const = 0;
  virtual std::int64_t number_in_file(std::int64_t /*record*/) const { return -1; }

  // How it was read, if that may not be what the program meant.
  virtual std::string warning() const { return {}; }

 protected:
  Chunk(std::int64_t size, std::int64_t bytes) : size_(size), bytes_(bytes) {}

 private:
  static constexpr std::int64_t kBytesOfPlace = 24;

  std::int64_t size_;
  std::int64_t bytes_;
};

using Chunks = std::vector<std::shared_ptr<const Chunk>>;

// A part of a file that can be read by itself: the records that begin in a range.
struct Run {
  std::int64_t file;
  ByteRange range;
  std::int64_t weight;  // About that of its chunks.
};

// What was split off a stream: the runs before this one, and so many of its records.
struct StreamStart {
  std::int64_t run = 0;
  std::int64_t records = 0;
  std::int64_t weight = 0;  // Of those records.
};

// A place between two of a run's chunks. It is all zeros at the start.
struct RunPosition {
  std::int64_t offset = 0;   // In the reader's own terms.
  std::int64_t records = 0;  // Before it, within the run.
  std::int64_t lines = 0;

  bool operator==(const RunPosition&) const = default;
};

// One thread at a time.
class RunReader {
 public:
  RunReader(const RunReader&) = delete;
  RunReader& operator=(const RunReader&) = delete;
  virtual ~RunReader() = default;

  // Throws DataError or StorageError, with the file. It cannot be used after that.
  virtual std::shared_ptr<const Chunk> next() = 0;

  bool has_ended() const { return has_ended_; }
  const RunPosition& position() const { return position_; }

  // That it has waited for storage.
  double storage_seconds() const { return storage_seconds_; }

 protected:
  explicit RunReader(const RunPosition& position) : position_(position) {}

  RunPosition position_;
  bool has_ended_ = false;
  double storage_seconds_ = 0;
};

struct Reading {
  std::vector<bool> columns;  // For each of the corpus's, whether it will be asked for.
  FetchOptions fetch{};
};

// Files, cut into runs that are numbered in file order. Immutable, so any thread may call.
class Corpus {
 public:
  // A range that is cut into equal runs.
  struct Segment {
    std::int64_t file;
    ByteRange range;
    std::int64_t runs;
    std::int64_t weight;  // Of each.
  };

  struct File {
    std::string name;  // Within the corpus, so that it stays when that moves.
    std::int64_t size;
  };

  struct Facts {
    Source::Summary summary{};
    std::string options{};  // Those that decide what the records are.
    std::vector<File> files{};
    std::map<std::string, std::string> commits{};  // Of each repository, by its URL.
    std::vector<Segment> segments{};
    Chunks sample{};               // The first records.
    double growth = 1;             // From the runs' weights to their chunks'.
    std::int64_t least_chunk = 0;  // The weight that a reader holds, where that is large.
    bool is_remote = false;
    std::shared_ptr<const Files> partitioned{};  // Set if folders' names are columns.
  };

  Corpus(const Corpus&) = delete;
  Corpus& operator=(const Corpus&) = delete;
  virtual ~Corpus() = default;

  const Facts& facts() const { return facts_; }
  std::int64_t runs() const { return first_runs_.back(); }
  Run run(std::int64_t number) const;
  std::int64_t stored_bytes() const;

  // It starts to download, and waits for nothing. Throws as RunReader::next does.
  virtual std::unique_ptr<RunReader> open(const Run& run, const RunPosition& position,
                                          const Reading& reading) const = 0;

 protected:
  Corpus() = default;

  static std::map<std::string, std::string> commits_of(const Files& files);

  // Fills in what the files alone tell, and warns of empty ones. Throws DataError if all are.
  void describe(const Files& files, const StoredShards& shards);

  // Once the facts are complete.
  void finish();

  Facts facts_;

 private:
  std::vector<std::int64_t> first_runs_;  // Of each segment, and then the end.
};

// Throws the exception being handled again, with the file before its cause.
[[noreturn]] void rethrow_in_file(const std::string& path);

// All throw as `open` does.
std::shared_ptr<const Corpus> token_corpus(const Files& files, const OpenOptions& options);
std::shared_ptr<const Corpus> shard_corpus(const Files& files, const OpenOptions& options);
std::shared_ptr<const Corpus> folder_corpus(std::shared_ptr<const Source> source,
                                            const Files& files);

}  // namespace infeed
