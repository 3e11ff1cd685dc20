// Files of a format that infeed parses itself.

#include <algorithm>

#include "base/fail.h"
#include "dataset/folder.h"
#include "dataset/formats/column_set.h"
#include "dataset/indexer.h"
#include "storage/unpack.h"
#include "stream/shard_readers.h"

namespace infeed {
namespace {

constexpr std::int64_t kLeastRunBytes = 4 << 20;
constexpr std::int64_t kLargestRunBytes = 32 << 20;
constexpr std::int64_t kRecordsOfRun = 64;
constexpr std::int64_t kLeastOverlap = 80 << 10;

// What a decompressor has consumed depends on its version, so the order cannot rest on that.
constexpr std::int64_t kUsualGrowthOfText = 4;

class ShardCorpus final : public Corpus {
 public:
  ShardCorpus(const Files& files, const OpenOptions& options)
      : kind_(std::make_shared<ShardKind>(
            ShardKind{files.format, options, make_format(files.format, options)})),
        objects_(files.objects) {
    kind_->options.on_progress = nullptr;
    StoredShards shards;
    for (std::size_t number = 0; number < files.paths.size(); ++number) {
      if (number % 1024 == 0) WhileWaiting::call();
      shards.push_back(files.open(number, FileShard::Keep::kClosed));
    }
    describe(files, shards);
    std::ranges::move(shards, std::back_inserter(files_));
    facts_.options = describe_reading(files.format, options);
    find_columns(read_sample());
    cut_into_runs();
    finish();
  }

  std::unique_ptr<RunReader> open(const Run& run, const RunPosition& position,
                                  const Reading& reading) const override {
    const ShardRun whole = run_of(run.file, run.range, position, reading);
    return whole.naming([&] {
      return run.range.size == files_[run.file]->size() ? file_reader(whole)
                                                        : range_reader(whole, overlap_);
    });
  }

 private:
  ShardRun run_of(std::size_t file, ByteRange range, const RunPosition& position = {},
                  const Reading& reading = {}) const {
    return {kind_, files_[file], objects_.empty() ? nullptr : objects_[file],
            range, position,     reading};
  }

  std::vector<std::shared_ptr<ShardChunk>> read_sample() {
    constexpr std::int64_t kEnoughRecords = 256;
    constexpr std::int64_t kEnoughWeight = 512 << 10;
    constexpr int kEnoughFiles = 4;
    std::vector<std::shared_ptr<ShardChunk>> sample;
    std::int64_t records = 0;
    std::int64_t weight = 0;
    int files = 0;
    const auto wants_more = [&] {
      return records == 0 || (records < kEnoughRecords && weight < kEnoughWeight);
    };
    for (std::size_t file = 0; file < files_.size() && wants_more() && files < kEnoughFiles;
         ++file) {
      if (files_[file]->size() == 0) continue;
      const auto reader = file_reader(run_of(file, {0, files_[file]->size()}));
      while (!reader->has_ended() && wants_more()) {
        const auto chunk = std::const_pointer_cast<ShardChunk>(
            std::static_pointer_cast<const ShardChunk>(reader->next()));
        if (chunk->size() == 0) continue;
        if (sample.empty()) measure_growth(*files_[file], *chunk);
        records += chunk->size();
        weight += chunk->weight();
        sample.push_back(chunk);
      }
      files += records > 0 ? 1 : 0;
    }
    if (records == 0) {
      fail<DataError>("{}: there are no records. Check the file and its format.",
                      facts_.summary.location);
    }
    record_bytes_ = weight / records;
    return sample;
  }

  std::int64_t usual_growth(const StoredShard& file) const {
    return has_compressed_name(file.path()) && is_text(kind_->name) ? kUsualGrowthOfText : 1;
  }

  void measure_growth(const StoredShard& file, const Chunk& first) {
    if (!has_compressed_name(file.path()) || !is_compressed(file)) return;
    const UnpackedHead head = unpacked_head(file, first.weight() / 2);
    facts_.growth =
        static_cast<double>(head.bytes.size()) /
        static_cast<double>(std::max<std::int64_t>(head.stored_bytes, 1) * usual_growth(file));
  }

  void find_columns(const std::vector<std::shared_ptr<ShardChunk>>& sample) {
    ColumnSet names;
    for (const auto& chunk : sample) {
      if (kind_->is_table() && !names.names().empty()) break;
      for (const std::string& name : chunk->own_columns()) names.add(name);
    }
    const std::size_t seen = names.names().size();
    if (kind_->name == Format::kWebDataset) {
      for (const std::string_view extension : image_extensions()) names.add(extension.substr(1));
      for (const std::string_view extension : audio_extensions()) names.add(extension.substr(1));
    }
    kind_->columns = names.names();
    std::vector<Column>& columns = facts_.summary.columns;
    for (const std::string& name : kind_->columns)
      columns.push_back({.name = name, .is_unseen = columns.size() >= seen});
    for (const auto& chunk : sample) {
      chunk->match_columns({});
      facts_.sample.push_back(chunk);
    }
  }

  bool can_enter(std::size_t file) const {
    return run_of(file, {}).naming([&] {
      return !needs_unpacking(*kind_, *files_[file]) &&
             kind_->format->can_enter(files_[file]->head(kTellingHeadBytes));
    });
  }

  // The first large file speaks for the others, each of which is checked when it is read.
  void cut_into_runs() {
    const std::int64_t run_bytes =
        std::clamp(kRecordsOfRun * record_bytes_, kLeastRunBytes, kLargestRunBytes);
    overlap_ = std::max(kLeastOverlap, 4 * record_bytes_);
    std::optional<bool> can_cut;
    for (std::size_t number = 0; number < files_.size(); ++number) {
      const StoredShard& file = *files_[number];
      if (file.size() == 0) continue;
      const bool is_large = file.size() >= 2 * run_bytes && !has_compressed_name(file.path());
      if (is_large && !can_cut) can_cut = can_enter(number);
      const std::int64_t runs = is_large && can_cut == true ? file.size() / run_bytes : 1;
      facts_.segments.push_back({static_cast<std::int64_t>(number),
                                 {0, file.size()},
                                 runs,
                                 file.size() * usual_growth(file) / runs});
    }
  }

  std::shared_ptr<ShardKind> kind_;
  RemoteObjects objects_;
  std::vector<std::shared_ptr<const StoredShard>> files_;
  std::int64_t record_bytes_ = 0;  // On average, in the sample.
  std::int64_t overlap_ = 0;
};

}  // namespace

std::shared_ptr<const Corpus> shard_corpus(const Files& files, const OpenOptions& options) {
  return std::make_shared<ShardCorpus>(files, options);
}

}  // namespace infeed
