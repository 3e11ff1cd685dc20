#include "stream/chunk_watcher.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "infeed/error.h"

namespace infeed {
namespace {

constexpr std::int64_t kLeastChunksJudged = 8;
constexpr std::int64_t kMostChunksJudged = 4096;
constexpr std::size_t kMostCauses = 8;

}  // namespace

ChunkWatcher::ChunkWatcher(Stream stream, std::optional<ColumnView> label,
                           std::vector<Warning> first)
    : stream_(std::move(stream)), label_(std::move(label)), first_(std::move(first)) {}

void ChunkWatcher::look_at(const KeptRecords& kept) {
  const std::string cause = worded_for_streams(kept.chunk->warning());
  if (cause.empty() && !label_) return;
  std::unique_lock lock(seen_->mutex);
  // Its first words tell its kind, and the rest may have the numbers of lines.
  if (!cause.empty() && seen_->causes.size() < kMostCauses &&
      seen_->causes.insert(cause.substr(0, cause.find_first_of("0123456789"))).second)
    seen_->warnings.push_back(
        {LogLevel::kAttention, fmt::format("{}: {}.", kept.chunk->path(0), cause)});
  if (!label_ || seen_->chunks >= kMostChunksJudged) return;
  lock.unlock();
  const std::vector<std::uint64_t> labels = sample_labels(*label_, kept);
  lock.lock();
  if (labels.size() >= 4) count(labels, label_->name);
}

std::vector<std::uint64_t> ChunkWatcher::sample_labels(const ColumnView& label,
                                                       const KeptRecords& kept) const {
  constexpr std::int64_t kSampled = 16;
  const auto window =
      stream_.impl().source().number(RecordWindow({std::make_shared<KeptRecords>(kept)}));
  const std::int64_t count = std::min(kSampled, window->size());
  std::vector<std::uint64_t> labels;
  Cursor cursor;
  Datum value;
  for (std::int64_t i = 0; i < count; ++i) {
    try {
      label.read(window->first_record + i * window->size() / count, cursor, value);
      labels.push_back(hash(value.bytes));
    } catch (const Error&) {
      continue;  // It is reported in its row.
    }
  }
  return labels;
}

// Sorted records have the same label as their neighbours far more often than as other chunks.
void ChunkWatcher::count(const std::vector<std::uint64_t>& labels, const std::string& column) {
  constexpr double kTellingExcess = 0.5;
  if (seen_->chunks >= kMostChunksJudged) return;
  for (std::size_t i = 1; i < labels.size(); ++i)
    seen_->alike_within +=
        labels[i] == labels[i - 1] ? 1 / static_cast<double>(labels.size() - 1) : 0;
  seen_->alike_pairs += seen_->labels[labels[0]]++;
  const auto chunks = static_cast<double>(++seen_->chunks);
  if (seen_->chunks < kLeastChunksJudged ||
      seen_->alike_within / chunks -
              2 * static_cast<double>(seen_->alike_pairs) / chunks / (chunks - 1) <
          kTellingExcess)
    return;
  seen_->chunks = kMostChunksJudged;
  seen_->warnings.push_back(
      {LogLevel::kAttention,
       fmt::format("{} is sorted by '{}', and too few of its shards are read at a time for the "
                   "shuffle window to hide that, so a model would learn less well. Write it in a "
                   "random order, or as smaller or uncompressed files, or use open().",
                   stream_.impl().source().summary().location, column)});
}

std::vector<Warning> ChunkWatcher::take_warnings() {
  const std::scoped_lock lock(seen_->mutex);
  if (!std::exchange(seen_->has_told_first, true))
    seen_->warnings.insert(seen_->warnings.begin(), first_.begin(), first_.end());
  return std::exchange(seen_->warnings, {});
}

}  // namespace infeed
