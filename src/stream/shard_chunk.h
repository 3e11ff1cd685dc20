#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataset/formats/formats.h"
#include "stream/corpus.h"

namespace infeed {

// What the chunks of a corpus of shards share.
struct ShardKind {
  Format name;
  OpenOptions options;
  std::shared_ptr<const ShardFormat> format;
  std::vector<std::string> columns{};  // None while the first records are read to find them.

  // Whether each file names its columns, and so must have those in use.
  bool is_table() const {
    return name == Format::kCsv || name == Format::kTsv || name == Format::kMds;
  }
};

// The records that a stretch of a file was split into.
class ShardChunk final : public Chunk {
 public:
  // Throws DataError with the cause, if it lacks a column that will be asked for.
  ShardChunk(std::shared_ptr<const ShardKind> kind, std::string path, const Stretch& stretch,
             SharedBytes bytes, Split split, const std::vector<bool>& used);

  const std::vector<std::string>& own_columns() const { return index_.columns; }

  // For the first chunks, once they have told the columns.
  void match_columns(const std::vector<bool>& used);

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override;
  std::string path(std::int64_t /*record*/) const override { return path_; }
  std::string location(std::int64_t record) const override;
  std::int64_t number_in_file(std::int64_t record) const override;
  std::string warning() const override { return index_.warning; }

 private:
  Located locate(std::int64_t record) const;

  std::shared_ptr<const ShardKind> kind_;
  std::string path_;
  Stretch stretch_;
  MemoryShard bytes_;
  IndexDraft index_;
  std::vector<int> own_numbers_;  // For each of the corpus's columns, or -1.
  std::uint64_t serial_;          // Unlike an address, it is never used again.
};

}  // namespace infeed
