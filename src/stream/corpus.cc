#include "stream/corpus.h"

#include <algorithm>

#include "base/fail.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/random.h"
#include "base/words.h"

namespace infeed {

Run Corpus::run(std::int64_t number) const {
  const std::size_t found = std::ranges::upper_bound(first_runs_, number) - first_runs_.begin() - 1;
  const Segment& segment = facts_.segments[found];
  const auto start_of = [&](std::int64_t run) {
    return static_cast<std::int64_t>(static_cast<__int128_t>(segment.range.size) *
                                     (run - first_runs_[found]) / segment.runs);
  };
  const std::int64_t begin = start_of(number);
  return {
      segment.file, {segment.range.offset + begin, start_of(number + 1) - begin}, segment.weight};
}

std::int64_t Corpus::stored_bytes() const {
  std::int64_t bytes = 0;
  for (const File& file : facts_.files) bytes += file.size;
  return bytes;
}

std::map<std::string, std::string> Corpus::commits_of(const Files& files) {
  std::map<std::string, std::string> commits;
  for (const auto& object : files.objects) {
    const std::string& url = object->bucket->origin();
    if (const std::string commit = object->bucket->commit(); !commit.empty())
      commits.emplace(url.substr(0, url.find('@')), commit);
  }
  return commits;
}

void Corpus::describe(const Files& files, const StoredShards& shards) {
  facts_.summary = {std::string(name_of(files.format)), Medium::kShards, files.describe()};
  facts_.is_remote = files.is_remote();
  if (files.has_partitions) facts_.partitioned = std::make_shared<Files>(files);
  facts_.commits = commits_of(files);
  std::vector<std::string_view> empty;
  for (const auto& shard : shards) {
    facts_.files.push_back({files.name_of(shard->path()), shard->size()});
    if (shard->size() == 0 && !shard->path().ends_with("/_SUCCESS")) empty.push_back(shard->path());
  }
  if (std::ranges::all_of(shards, [](const auto& shard) { return shard->size() == 0; }))
    fail<DataError>("{}: the file is empty. Copy it again.", files.describe());
  if (empty.empty()) return;
  log(LogLevel::kAttention,
      fmt::format("{}{}: the file is empty, so it gives no records. Copy it again if it should.",
                  empty[0],
                  empty.size() > 1 ? " and " + counted(std::ssize(empty) - 1, "more file") : ""));
}

void rethrow_in_file(const std::string& path) {
  try {
    throw;
  } catch (const DataError& error) {
    fail<DataError>("{}: {}.", path, worded_for_streams(error.what()));
  } catch (const StorageError& error) {
    fail<StorageError>("{}: {}.{}", path, worded_for_streams(error.what()),
                       is_url(path) ? "" : " Restore the file, or call stream() again.");
  } catch (const std::bad_alloc&) {
    fail<Error>("{}: memory ran out while it was being read. Pass fewer lanes.", path);
  }
}

void Corpus::finish() {
  first_runs_ = {0};
  for (const Segment& segment : facts_.segments)
    first_runs_.push_back(first_runs_.back() + segment.runs);
  std::uint64_t& fingerprint = facts_.summary.fingerprint = 0;
  for (const auto& [name, size] : facts_.files)
    fingerprint = make_key(fingerprint, hash(name), size);
}

}  // namespace infeed
