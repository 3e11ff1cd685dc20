#include "dataset/sharded.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/formats/column_set.h"
#include "dataset/indexer.h"
#include "dataset/shard_index.h"
#include "storage/remote/download.h"

namespace infeed {
namespace {

// The others are opened for each read, so that a thousand shards need no thousand descriptors.
constexpr std::size_t kShardsKeptOpen = 32;

StoredShards open_files(const Files& files) {
  StoredShards shards;
  for (std::size_t number = 0; number < files.paths.size(); ++number) {
    shards.push_back(files.open(
        number, number < kShardsKeptOpen ? FileShard::Keep::kOpen : FileShard::Keep::kClosed));
  }
  return shards;
}

class Sharded final : public Source {
 public:
  Sharded(const Files& files, const OpenOptions& options)
      : Source(std::string(name_of(files.format)), Medium::kShards),
        format_(make_format(files.format, options)),
        files_(open_files(files)),
        objects_(files.objects),
        indexes_(files, files_, *format_, options) {
    summary_.location = files.describe();
    summary_.identity =
        fmt::format("{} {}", files_[0]->canonical_path(), describe_reading(files.format, options));
    for (std::size_t shard = 0; shard < files_.size(); ++shard) {
      const std::int64_t records = std::ssize(indexes_[shard].starts) - 1;
      firsts_.push_back(std::exchange(summary_.records, summary_.records + records));
      summary_.remote = summary_.remote || is_remote(shard);
      keys_.push_back(hash(files.name_of(files.paths[shard])));
      summary_.fingerprint = make_key(summary_.fingerprint, keys_.back(), records);
      if (!is_empty(shard) && summary_.correction.empty())
        summary_.correction = format_->correction(indexes_[shard].notes);
    }
    summary_.identity += summary_.correction;
    if (files_.size() == 1 && is_empty(0))
      fail<DataError>("{}: the file is empty. Copy it again.", summary_.location);
    if (summary_.records == 0)
      fail<DataError>("{}: there are no records. Check the file and its format.",
                      summary_.location);
    give_warnings();
    match_columns(files.format == Format::kCsv || files.format == Format::kTsv);
  }

  std::uint64_t key(std::int64_t record) const override {
    const std::size_t shard = shard_of(record);
    return make_key(keys_[shard], record - firsts_[shard]);
  }

  std::string path(std::int64_t record) const override { return files_[shard_of(record)]->path(); }

  std::string location(std::int64_t record) const override {
    return fmt::format("{}, {}", path(record), format_->location(locate(shard_of(record), record)));
  }

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    const std::size_t shard = shard_of(wanted.record);
    const Located located = locate(shard, wanted.record);
    auto& [reader, loaded] = cursor.state<Reading>(this);
    if (!reader) reader = format_->make_reader();
    if (loaded != wanted.record) {
      loaded = -1;
      reader->load(located);
      loaded = wanted.record;
    }
    const int column = own_columns_[shard][wanted.column];
    column < 0 ? out.set_null()
               : reader->get(located, {wanted.record, column, wanted.max_bytes}, out);
    out.version = files_[shard]->version();
  }

  Version version(const Wanted& wanted, Cursor& /*cursor*/) const override {
    return files_[shard_of(wanted.record)]->version();
  }

  void list_downloads(const Wanted& wanted, Cursor& /*cursor*/,
                      std::vector<Extent>& extents) const override {
    const std::size_t shard = shard_of(wanted.record);
    const int column = own_columns_[shard][wanted.column];
    if (!is_remote(shard) || column < 0) return;
    const ByteRange range = format_->range_of(locate(shard, wanted.record), column);
    if (range.size > 0) extents.push_back({objects_[shard], range});
  }

  void verify() const override {
    for (const auto& file : files_) {
      try {
        file->verify();
      } catch (const StorageError& error) {
        fail<StorageError>("{}: {}. Open the data set again.", file->path(), error.what());
      }
    }
  }

 private:
  struct Reading {
    std::unique_ptr<RecordReader> reader;
    std::int64_t loaded = -1;
  };

  bool is_remote(std::size_t shard) const { return !objects_.empty() && !indexes_[shard].unpacked; }

  bool is_empty(std::size_t shard) const {
    return (indexes_[shard].unpacked ? indexes_[shard].unpacked->size() : files_[shard]->size()) ==
           0;
  }

  // Each once, however many shards have it.
  void give_warnings() const {
    std::map<std::string, std::vector<std::size_t>> shards;
    for (std::size_t shard = 0; shard < files_.size(); ++shard) {
      const bool is_marker = files_[shard]->path().ends_with("/_SUCCESS");
      if (is_empty(shard) && !is_marker)
        shards["the file is empty, so it gives no records. Copy it again if it should"].push_back(
            shard);
      if (!indexes_[shard].warning.empty()) shards[indexes_[shard].warning].push_back(shard);
    }
    for (const auto& [warning, numbers] : shards) {
      const std::string others =
          numbers.size() > 1 ? fmt::format(" and {}", counted(std::ssize(numbers) - 1, "more file"))
                             : "";
      log(LogLevel::kAttention,
          fmt::format("{}{}: {}.", files_[numbers[0]]->path(), others, warning));
    }
  }

  std::size_t shard_of(std::int64_t record) const {
    return std::ranges::upper_bound(firsts_, record) - firsts_.begin() - 1;
  }

  Located locate(std::size_t shard, std::int64_t record) const {
    const ShardIndex& index = indexes_[shard];
    const std::int64_t number = record - firsts_[shard];
    return {index.unpacked ? static_cast<const Shard&>(*index.unpacked) : *files_[shard],
            index.notes,
            index.columns,
            number,
            index.starts[number],
            index.starts[number + 1]};
  }

  // Tables must all have the same columns, in any order and case. Other records may lack some.
  void match_columns(bool tables) {
    const auto plain = [&](const std::string& name) {
      return tables && files_.size() > 1 ? lower_case(name) : name;
    };
    ColumnSet all;
    std::size_t first = 0;  // That has any.
    while (first + 1 < files_.size() && indexes_[first].columns.empty()) ++first;
    for (std::size_t shard = 0; shard < files_.size(); ++shard) {
      const std::vector<std::string>& names = indexes_[shard].columns;
      std::vector<int>& own = own_columns_.emplace_back();
      for (int column = 0; column < std::ssize(names); ++column) {
        const std::size_t index = all.add(plain(names[column]));
        if (index == summary_.columns.size()) summary_.columns.push_back({names[column]});
        own.resize(summary_.columns.size(), -1);
        own[index] = column;
      }
      if (tables && !names.empty() &&
          (names.size() != summary_.columns.size() ||
           names.size() != indexes_[first].columns.size())) {
        fail<DataError>(
            "{} has the columns {}, but {} has {}. Give them the same ones, or open them apart.",
            files_[first]->path(), quoted_list(indexes_[first].columns), files_[shard]->path(),
            quoted_list(names));
      }
    }
    for (std::vector<int>& own : own_columns_) own.resize(summary_.columns.size(), -1);
  }

  std::unique_ptr<ShardFormat> format_;
  StoredShards files_;
  RemoteObjects objects_;  // Of those, if they are remote.
  ShardIndexes indexes_;
  // For each shard:
  std::vector<std::int64_t> firsts_;           // its first record,
  std::vector<std::uint64_t> keys_;            // a hash of its name,
  std::vector<std::vector<int>> own_columns_;  // and its number for each column, or -1.
};

}  // namespace

std::shared_ptr<const Source> open_shards(const Files& files, const OpenOptions& options) {
  return std::make_shared<Sharded>(files, options);
}

}  // namespace infeed
