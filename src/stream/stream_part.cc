#include "stream/stream_part.h"

#include <algorithm>

#include "base/clock.h"
#include "base/fail.h"
#include "base/words.h"
#include "sampling/permutation.h"
#include "stream/file_sketch.h"

namespace infeed {
namespace {

PartState state_at_start(const Stream::Impl& stream, std::int64_t lanes, std::int64_t streams) {
  constexpr std::int64_t kCellsOfSketch = 24;
  constexpr std::int64_t kCellsOfAllSketches = 192;
  const Corpus::Facts& facts = stream.corpus().facts();
  return {.fingerprint = facts.summary.fingerprint,
          .count = std::ssize(facts.files),
          .lanes = lanes,
          .bytes = stream.corpus().stored_bytes(),
          .choices = stream.fingerprint_of_choices(),
          .sketch = sketch_of(facts.files, std::min(kCellsOfSketch, kCellsOfAllSketches / streams)),
          .commits = facts.commits};
}

}  // namespace

StreamPart::StreamPart(const Stream& stream, const Options& options) {
  constexpr std::int64_t kPiecesUnderWay = 8;
  const Stream::Impl& impl = stream.impl();
  const LaneLayout layout(impl, options.layout);
  const bool judges_order = options.layout.shuffle && layout.mixes_little() && options.label &&
                            options.label->source().summary().medium != Medium::kCode;
  watcher_ = std::make_shared<ChunkWatcher>(stream, judges_order ? options.label : std::nullopt,
                                            layout.warnings(impl, options.layout, options.ranks));
  const std::int64_t readers = options.layout.shuffle ? layout.lanes * layout.open_runs : 1;
  const FetchOptions fetch{
      static_cast<int>(std::max<std::int64_t>(kPiecesUnderWay / std::min(readers, layout.runs), 1)),
      options.cache};
  plan_ = std::make_shared<LanePlan>(
      LanePlan{stream, layout, Deal(impl.corpus(), impl.recipe().start, layout.lanes),
               options.order, options.seed, Reading{impl.columns_read_by(options.inputs), fetch},
               [watcher = watcher_](const KeptRecords& kept) { watcher->look_at(kept); },
               options.preparers, options.skips});
  PartState start = state_at_start(impl, layout.lanes, options.layout.streams);
  start.choices ^= fingerprint_of(options.preparers);
  restored_ = std::make_shared<PartState>(std::move(start));
}

std::shared_ptr<Lane> StreamPart::lane(std::int64_t number) const {
  const std::scoped_lock lock(process_->mutex);
  std::shared_ptr<Lane>& lane = process_->lanes[number];
  if (lane) return lane;
  const auto place = restored_->places.find(number);
  lane = std::make_shared<Lane>(
      plan_, number,
      LaneStart{place != restored_->places.end() ? place->second.bookmark : LaneBookmark(),
                restored_->rows_per_pass});
  if (stopped_) lane->stop();
  return lane;
}

LaneWindow StreamPart::window_with(std::int64_t lane_number, std::int64_t row,
                                   BatchPlan& plan) const {
  const double start = seconds_now();
  LaneWindow window;
  for (std::shared_ptr<Lane> asked; !window.records;) {
    try {
      window = (asked = lane(lane_number))->wait_for(row, plan.is_given_up);
      plan.computing_seconds += (seconds_now() - start) * (1 - asked->storage_share());
    } catch (const Error&) {
      if (asked == lane(lane_number)) throw;  // Otherwise a state has been loaded meanwhile.
    }
  }
  window.hold_in(plan);
  return window;
}

std::optional<Piece> StreamPart::replacement(std::int64_t lane_number, std::int64_t row,
                                             std::uint64_t key, std::int64_t attempt) const {
  BatchPlan unused;
  const LaneWindow window = window_with(lane_number, row, unused);
  const std::int64_t size = window.size();
  if (attempt < size)
    return window.draw(window.first_row + permute(attempt, size, key), make_key(key, attempt));
  // The last window of a pass may be tiny. The sample will do, unless it was split off.
  const Stream::Impl::Recipe& recipe = plan_->stream.impl().recipe();
  if (window.rows || recipe.start.run > 0 || recipe.start.records > 0 ||
      attempt - size >= recipe.sample->size())
    return std::nullopt;
  return Piece{attempt - size, make_key(key, attempt)};
}

PartState StreamPart::state(std::int64_t batch,
                            const std::map<std::int64_t, std::int64_t>& rows) const {
  std::unique_lock lock(process_->mutex);
  PartState state = *restored_;
  lock.unlock();
  std::erase_if(state.places, [&](const auto& place) { return place.second.batch > batch; });
  for (const auto& [number, count] : rows) {
    const std::shared_ptr<Lane> own = lane(number);
    state.places[number] = {batch, count, own->bookmark_before(count)};
    state.rows_per_pass = own->rows_per_pass();
  }
  return state;
}

void StreamPart::check(const PartState& saved) const {
  const PartState own = state(0, {});
  const Corpus::Facts& facts = plan_->stream.impl().corpus().facts();
  const std::string& location = facts.summary.location;
  if (saved.lanes == 0)
    fail<ConfigError>("The state has a data set where {} is a stream. Open it as it was.",
                      location);
  if (saved.fingerprint != own.fingerprint) {
    const std::string changes = describe_changes(saved.sketch, facts.files);
    const bool same_totals = saved.count == own.count && saved.bytes == own.bytes;
    fail<ConfigError>(
        "The state is of other files than {}: {}. There were {} of {}, and there are {} of {}. "
        "Stream the files as they were, or start again.",
        location,
        !changes.empty() ? changes
        : same_totals    ? "their order or their names differ"
                         : "too many differ to name them",
        counted(saved.count, "file"), counted(saved.bytes, "byte"), with_commas(own.count),
        with_commas(own.bytes));
  }
  for (const auto& [repository, commit] : saved.commits) {
    const auto now = own.commits.find(repository);
    if (now == own.commits.end() || now->second == commit) continue;
    fail<ConfigError>("The state is of {} at commit {}, which is now at {}. Put @{} in its URL.",
                      repository, commit, now->second, commit);
  }
  if (saved.choices != own.choices) {
    fail<ConfigError>(
        "The state is of {} with another filter(), split() or option of stream(), or with its rows "
        "packed or tokenized otherwise. Build the stream and the fields as they were, or start "
        "again.",
        location);
  }
  if (saved.lanes != own.lanes) {
    fail<ConfigError>(
        "The state has {} of {}, and this loader has {}. Build it as it was, with the same "
        "global_batch_size, shuffle and lanes.",
        counted(saved.lanes, "lane"), location, own.lanes);
  }
}

void StreamPart::restore(const PartState& saved) {
  PartState restored = state(0, {});
  restored.places = saved.places;
  restored.rows_per_pass = lanes() == 1 ? saved.rows_per_pass : std::nullopt;
  std::unique_lock lock(process_->mutex);
  restored_ = std::make_shared<PartState>(std::move(restored));
  const Lanes old = std::exchange(process_->lanes, {});
  lock.unlock();
  stop_all(old);
}

void StreamPart::stop() const {
  std::unique_lock lock(process_->mutex);
  if (std::exchange(stopped_, true)) return;
  const Lanes all = process_->lanes;
  lock.unlock();
  stop_all(all);
}

void StreamPart::stop_all(const Lanes& lanes) {
  for (const auto& [number, lane] : lanes) lane->stop();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (const auto& [number, lane] : lanes) lane->join(deadline);
}

}  // namespace infeed
