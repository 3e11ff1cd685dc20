#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "dataset/files.h"
#include "dataset/formats/formats.h"
#include "staging/built_once.h"
#include "storage/spool.h"

namespace infeed {

// Where the parts of one shard's index are. A file of indexes begins with one for each shard.
struct DirectoryEntry {
  static constexpr std::int64_t offset_of(std::size_t shard) {
    return BuiltOnce::kContent + static_cast<std::int64_t>(shard * sizeof(DirectoryEntry));
  }

  struct Part {
    std::int64_t offset;
    std::int64_t bytes;
  };

  Part starts;
  Part notes;
  Part texts;  // The warning and then the columns, each after its u32 length.
  Part extents;
  std::int64_t unpacked_bytes;  // Or -1 if the file is read as it is.
};

// Builds a file of indexes.
class Indexer {
 public:
  Indexer(const Files& files, const StoredShards& shards, const ShardFormat& format,
          const OpenOptions& options);

  // Whether some shard must be copied into that file.
  bool unpacks() const { return unpacks_; }

  // All that shapes an index but its shard.
  std::string reading() const;

  void fill(const Descriptor& file) const;
  void report(std::int64_t done) const;

 private:
  struct Indexed {
    IndexDraft draft;
    std::unique_ptr<SpooledShard> unpacked{};
  };

  double unpacked_bytes() const;
  bool must_copy(std::size_t number) const;
  std::optional<std::string> encoding_of(const Shard& shard) const;
  Indexed index(std::size_t number, Spool& spool, TaskContext& context) const;

  const Files& files_;
  const StoredShards& shards_;
  const ShardFormat& format_;
  const OpenOptions& options_;
  bool unpacks_ = false;
};

// Of all the options that change what a file's records are.
std::string describe_reading(Format format, const OpenOptions& options, int version = 1);

}  // namespace infeed
