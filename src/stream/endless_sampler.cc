// A blend, or a shuffled stream as a blend of one part. Its rows are all in pass 0.

#include <set>

#include "base/random.h"
#include "sampling/permutation.h"
#include "stream/blend_rows.h"
#include "stream/parts_sampler.h"
#include "stream/recount.h"

namespace infeed {
namespace {

class EndlessSampler final : public PartsSampler {
 public:
  explicit EndlessSampler(const Options& options)
      : PartsSampler(options),
        rows_(data_.phases(), sequence_.global_batch_size, sequence_.stack,
              sequence_.shuffle ? std::optional(sequence_.seed) : std::nullopt) {
    for (int part = 0; part < std::ssize(streams_); ++part) {
      own_lanes_.push_back(streams_[part] ? find_own_lanes(part) : std::vector<std::int64_t>());
      sizes_.push_back(row_tables_[part] ? row_tables_[part]->size()
                                         : sample_of(data_.parts()[part]).size());
    }
  }

  std::int64_t steps_per_epoch() const override { return sequence_.steps_per_epoch.value_or(0); }
  bool is_endless() const override { return !sequence_.steps_per_epoch; }
  std::optional<StepShape> shape(std::int64_t /*step*/) const override { return usual_shape(); }

  void plan(std::int64_t step, std::int64_t begin, std::int64_t end,
            BatchPlan& plan) const override {
    std::vector<LaneCursor> cursors(streams_.size());
    add_rows({0, first_batch_of(step), usual_shape()}, begin, end, plan,
             [&](const RowPosition& position, bool& /*valid*/) {
               const auto [part, number] = rows_.at(position);
               const std::uint64_t key = make_key(Purpose::kSample, sequence_.seed, part, number);
               if (!streams_[part])
                 return from_data_set(part, place_in_data_set(part, number), key);
               LaneCursor& cursor = cursors[part];
               move_to(position, part, cursor, plan);
               return cursor.window.draw(cursor.row, key, part);
             });
  }

  std::optional<Piece> replacement(const RowPosition& position,
                                   std::int64_t attempt) const override {
    const int part = rows_.at(position).part;
    const std::uint64_t key = replacement_key(position);
    if (!streams_[part]) {
      if (attempt >= sizes_[part]) return std::nullopt;
      return from_data_set(part, permute(attempt, sizes_[part], key), make_key(key, attempt));
    }
    std::optional<Piece> drawn = streams_[part]->replacement(
        lane_of(part, position), row_in_lane(part, position), key, attempt);
    if (drawn) drawn->dataset = part;
    return drawn;
  }

  void release_before(std::int64_t step) const override {
    for (int part = 0; part < std::ssize(streams_); ++part) {
      for (const auto& [lane, rows] : rows_of_own_lanes(part, step))
        streams_[part]->lane(lane)->release_before(rows);
    }
  }

  std::vector<PartStats> part_stats(std::int64_t step) const override {
    std::vector<PartStats> all;
    for (int part = 0; part < std::ssize(streams_); ++part) {
      const std::int64_t batch = first_batch_of(step);
      const std::int64_t rows = rows_.count_before(part, batch);
      const StreamPart* stream = streams_[part].get();
      all.push_back({rows, stream == nullptr
                               ? static_cast<double>(rows) / static_cast<double>(sizes_[part])
                               : passes_at(stream->plan(),
                                           stream->state(batch, rows_of_own_lanes(part, step)),
                                           rows / stream->lanes())});
    }
    return all;
  }

 private:
  // Where a plan is in a lane. It holds for later rows of the same batch until `end`.
  struct LaneCursor {
    RowPosition last{0, -1, 0};
    std::int64_t end = 0;
    std::int64_t row = 0;
    LaneWindow window;
  };

  std::int64_t rows_per_lane(int part) const {
    return sequence_.global_batch_size / streams_[part]->lanes();
  }
  std::int64_t lane_of(int part, const RowPosition& position) const {
    return position.row / rows_per_lane(part);
  }
  BlendRows::LaneRows rows_of(int part, std::int64_t lane) const {
    return {part, lane * rows_per_lane(part), (lane + 1) * rows_per_lane(part)};
  }

  std::int64_t row_in_lane(int part, const RowPosition& position) const {
    const BlendRows::LaneRows lane = rows_of(part, lane_of(part, position));
    return rows_.count_before(lane, position.batch) +
           rows_.count_within({part, lane.begin, position.row}, position.batch);
  }

  std::vector<std::int64_t> find_own_lanes(int part) const {
    const std::int64_t each = sequence_.global_batch_size / schedule_.own.world_size;
    const std::int64_t paired = pairing_ == Pairing::kMixed ? 1 : 0;
    std::vector<int> ranks = schedule_.own.further_ranks;
    ranks.push_back(schedule_.own.rank);
    std::set<std::int64_t> lanes;
    for (const int rank : ranks) {
      const std::int64_t last =
          std::min(((rank + 1) * each - 1) | paired, sequence_.global_batch_size - 1);
      for (std::int64_t lane = (rank * each & ~paired) / rows_per_lane(part);
           lane <= last / rows_per_lane(part); ++lane)
        lanes.insert(lane);
    }
    return {lanes.begin(), lanes.end()};
  }

  Piece from_data_set(int part, std::int64_t place, std::uint64_t key) const {
    return {.record = place, .key = key, .dataset = part, .rows = row_tables_[part].get()};
  }

  std::int64_t place_in_data_set(int part, std::int64_t number) const {
    const auto [pass, index] = std::div(number, sizes_[part]);
    if (!sequence_.shuffle && pass == 0) return index;
    return permute(index, sizes_[part], make_key(Purpose::kShuffle, sequence_.seed, part, pass));
  }

  void move_to(const RowPosition& position, int part, LaneCursor& cursor, BatchPlan& plan) const {
    const bool same_lane = position.batch == cursor.last.batch && position.row > cursor.last.row &&
                           position.row < cursor.end;
    if (same_lane) {
      cursor.row += rows_.count_within({part, cursor.last.row, position.row}, position.batch);
    } else {
      cursor.row = row_in_lane(part, position);
      cursor.end = rows_of(part, lane_of(part, position)).end;
    }
    cursor.last = position;
    if (!same_lane || !cursor.window.has(cursor.row)) {
      const std::int64_t lane = lane_of(part, position);
      cursor.window = streams_[part]->lane(lane)->request(cursor.row);
      if (cursor.window.records) {
        cursor.window.hold_in(plan);
      } else {
        start_idle_lanes(position.batch);
        cursor.window = streams_[part]->window_with(lane, cursor.row, plan);
      }
    }
  }

  // After a start or a leap, so that the lanes do not fill their windows one after another.
  void start_idle_lanes(std::int64_t batch) const {
    constexpr std::int64_t kBatchesAhead = 16;
    for (int part = 0; part < std::ssize(streams_); ++part) {
      if (rows_.count_before(part, batch + kBatchesAhead) == rows_.count_before(part, batch))
        continue;
      for (const std::int64_t lane : own_lanes_[part])
        streams_[part]->lane(lane)->start_towards(rows_.count_before(rows_of(part, lane), batch));
    }
  }

  std::vector<std::int64_t> own_lanes(int part) const override { return own_lanes_[part]; }

  std::map<std::int64_t, std::int64_t> rows_of_own_lanes(int part,
                                                         std::int64_t step) const override {
    std::map<std::int64_t, std::int64_t> rows;
    for (const std::int64_t lane : own_lanes_[part])
      rows[lane] = rows_.count_before(rows_of(part, lane), first_batch_of(step));
    return rows;
  }

  std::int64_t rows_of_any_lane(int part, const PartState& saved,
                                std::int64_t step) const override {
    return rows_.count_before(part, first_batch_of(step)) / saved.lanes;
  }

  void on_restore(const PartsState& saved) const override {
    std::map<BlendRows::LaneRows, BlendRows::Count> counts;
    for (int part = 0; part < std::ssize(streams_); ++part) {
      for (const auto& [lane, state] : saved.parts[part].places)
        counts[rows_of(part, lane)] = {state.batch, state.rows};
    }
    rows_.restore(std::move(counts));
  }

  mutable BlendRows rows_;
  std::vector<std::vector<std::int64_t>> own_lanes_;  // For each part,
  std::vector<std::int64_t> sizes_;                   // as are these, for data sets.
};

}  // namespace

std::shared_ptr<const Sampler> endless_sampler(const PartsSampler::Options& options) {
  return std::make_shared<EndlessSampler>(options);
}

}  // namespace infeed
