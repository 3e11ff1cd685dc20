#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/mapping.h"
#include "dataset/files.h"
#include "dataset/formats/formats.h"
#include "staging/built_once.h"
#include "storage/spool.h"

namespace infeed {

// An IndexDraft, as it lies in memory that the host shares.
struct ShardIndex {
  std::span<const std::int64_t> starts;
  Bytes notes;
  std::vector<std::string> columns;
  std::string warning;
  std::unique_ptr<SpooledShard> unpacked;  // If the file is compressed, or not UTF-8.
};

// The indexes of a data set's files, built in parallel and once a host, or read from a stage_dir.
// A compressed file can be read only from its start, so it is unpacked into the same temporary
// file, where its records can be reached one by one. docs/formats.md has the layout.
class ShardIndexes {
 public:
  ShardIndexes(const Files& files, const StoredShards& shards, const ShardFormat& format,
               const OpenOptions& options);

  const ShardIndex& operator[](std::size_t shard) const { return indexes_[shard]; }

 private:
  std::unique_ptr<BuiltOnce> built_;
  Mapping mapping_;
  std::vector<ShardIndex> indexes_;
};

}  // namespace infeed
