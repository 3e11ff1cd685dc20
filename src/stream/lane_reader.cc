#include "stream/lane_reader.h"

#include <algorithm>

#include "base/clock.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "base/random.h"

namespace infeed {

LaneReader::LaneReader(const LanePlan& plan, std::int64_t lane, const LaneBookmark& start)
    : plan_(plan), lane_(lane), at_(start) {
  for (const auto& preparer : plan.preparers)
    preparations_.emplace_back(plan.stream.impl().sample().table(), *preparer, plan.skips);
  for (const auto& [number, position] : std::exchange(at_.open_runs, {})) {
    const std::optional<Deal::Turn> turn = turn_from(number);
    if (!turn) fail<ConfigError>("The state is damaged: it has a run that the stream lacks.");
    open_.push_back(open(*turn, position));
  }
}

LaneBookmark LaneReader::bookmark() const {
  LaneBookmark bookmark = at_;
  for (const Open& run : open_)
    bookmark.open_runs.push_back({run.turn.number, run.reader->position()});
  return bookmark;
}

void LaneReader::leap(std::int64_t pass, std::int64_t row) {
  at_ = {row, pass, row};
  open_.clear();
  ahead_.clear();
  weight_ahead_ = 0;
}

std::optional<Deal::Turn> LaneReader::turn_from(std::int64_t number) const {
  const std::uint64_t key = make_key(Purpose::kDeal, plan_.seed, at_.pass);
  return plan_.deal.next(plan_.is_shuffled(at_.pass) ? std::optional(key) : std::nullopt, lane_,
                         number);
}

LaneReader::Open LaneReader::open(const Deal::Turn& turn, const RunPosition& position) const {
  const Corpus& corpus = plan_.stream.impl().corpus();
  const Run run = corpus.run(turn.run);
  return {turn, run.weight, corpus.open(run, position, plan_.reading)};
}

// So that all the downloads of a window are under way at once.
void LaneReader::open_ahead(std::int64_t weight, std::int64_t runs) {
  constexpr std::int64_t kMostAheadOfAllLanes = 256;
  const std::int64_t most = std::max<std::int64_t>(kMostAheadOfAllLanes / plan_.layout.lanes, 8);
  const std::int64_t places = plan_.is_shuffled(at_.pass) ? plan_.layout.open_runs : 1;
  const std::int64_t free_places = places - std::ssize(open_);
  const auto wants_more = [&] {
    if (std::ssize(ahead_) >= std::min(most, runs)) return false;
    const bool are_long = weight_ahead_ > std::ssize(ahead_) * plan_.layout.full_weight / 2;
    return open_.empty() && !are_long ? weight_ahead_ < weight : std::ssize(ahead_) < free_places;
  };
  while (wants_more()) {
    const auto turn = turn_from(ahead_.empty() ? at_.next_turn : ahead_.back().turn.number + 1);
    if (!turn) return;
    weight_ahead_ += ahead_.emplace_back(open(*turn, {})).weight;
  }
}

bool LaneReader::has_more() const {
  return !open_.empty() || !ahead_.empty() || turn_from(at_.next_turn);
}

bool LaneReader::has_few_left(std::int64_t runs) const {
  std::optional<Deal::Turn> turn = turn_from(at_.next_turn);
  for (; turn && runs > 0; --runs) turn = turn_from(turn->number + 1);
  return !turn;
}

LaneReader::Taken LaneReader::take_chunk() {
  const std::int64_t places = plan_.is_shuffled(at_.pass) ? plan_.layout.open_runs : 1;
  if (std::ssize(open_) < places && !ahead_.empty()) {
    open_.push_front(std::move(ahead_.front()));
    ahead_.pop_front();
    weight_ahead_ -= open_.front().weight;
    at_.next_turn = open_.front().turn.number + 1;
  }
  Open run = std::move(open_.front());
  open_.pop_front();
  const std::int64_t before = run.reader->position().records;
  const double waited = run.reader->storage_seconds();
  const Taken taken{{run.turn.run, before},
                    std::make_shared<KeptRecords>(
                        plan_.stream.impl().keep(run.reader->next(), run.turn.run, before))};
  storage_seconds_ += run.reader->storage_seconds() - waited;
  plan_.on_chunk(*taken.kept);
  if (!run.reader->has_ended()) open_.push_back(std::move(run));
  return taken;
}

// The last few runs of a pass join the window before them, since alone they would mix with little.
std::vector<std::shared_ptr<const KeptRecords>> LaneReader::read_window() {
  const LaneLayout& layout = plan_.layout;
  const double start = seconds_now();
  std::int64_t most_weight = layout.window_weight(at_.pass, at_.window);
  std::int64_t most_chunks = layout.window_chunks(at_.pass, at_.window);
  const bool begins_pass = at_.next_turn == 0;
  std::vector<Taken> taken;
  std::int64_t weight = 0;
  for (bool is_extended = false; has_more();) {
    if (weight >= most_weight || std::ssize(taken) >= most_chunks) {
      if (std::exchange(is_extended, true) || !open_.empty() ||
          !has_few_left(std::ssize(taken) / 2))
        break;
      most_weight = weight + weight / 2 + 1;
      most_chunks += most_chunks / 2;
    }
    WhileWaiting::call();
    open_ahead(most_weight - weight, most_chunks - std::ssize(taken));
    weight += taken.emplace_back(take_chunk()).kept->chunk->weight();
  }

  std::ranges::stable_sort(taken, {}, &Taken::place);
  std::vector<std::shared_ptr<const KeptRecords>> chunks;
  for (Taken& one : taken) {
    if (!one.kept->records.empty()) chunks.push_back(std::move(one.kept));
  }
  if (layout.lanes == 1 && begins_pass && !has_more() && weight < layout.full_weight &&
      std::ssize(taken) < layout.window_chunks(1, 0)) {
    constexpr double kTimesItsReading = 20;
    whole_pass_ = {chunks, start + kTimesItsReading * (seconds_now() - start)};
  }
  return chunks;
}

void LaneReader::lay_out_rows(LaneWindow& window, std::optional<std::uint64_t> key,
                              bool is_whole_pass) {
  const ByteRange records{window.records->first_record, window.records->size()};
  std::vector<PreparedField> fields;
  for (std::size_t i = 0; i < preparations_.size(); ++i) {
    // Only what is written takes memory, and growing would copy it.
    std::int64_t weight = 0;
    for (const auto& kept : window.records->chunks) weight += kept->chunk->weight();
    const auto entries = std::make_shared<EntryList>();
    entries->data.reserve(weight + weight / 4);
    preparations_[i].add(records.offset, records.end(), *entries);
    fields.push_back({plan_.preparers[i], entries->view(records.offset, entries)});
  }
  window.rows = std::make_shared<RowTable>(plan_.stream.impl().sample().table(), std::move(fields),
                                           RowTable::Options{records, key, true, is_whole_pass},
                                           std::exchange(untold_, {}));
  if (window.size() == 0) untold_ = *window.rows->losses();
  if (window.rows->rule().is_packed())
    window.records = std::make_shared<RecordWindow>(RecordWindow({}));
}

LaneWindow LaneReader::next() {
  const bool is_kept = whole_pass_ && seconds_now() < whole_pass_->good_until;
  if (!is_kept) whole_pass_.reset();
  RecordWindow records(whole_pass_ ? whole_pass_->chunks : read_window());
  const bool ends_pass = is_kept || !has_more();
  std::optional<std::uint64_t> key;
  if (plan_.is_shuffled(at_.pass))
    key = make_key(Purpose::kShuffle, plan_.seed, lane_, at_.pass, at_.window);
  if (key && preparations_.empty()) {
    Random random(*key);
    shuffle(records.entries, random);
  }
  LaneWindow window{at_.row, plan_.stream.impl().source().number(std::move(records))};
  if (!preparations_.empty())
    lay_out_rows(window, key, plan_.layout.lanes == 1 && at_.window == 0 && ends_pass);
  at_.row += window.size();
  ++at_.window;
  if (ends_pass) leap(at_.pass + 1, at_.row);
  return window;
}

}  // namespace infeed
