// A stream in file order, whose passes end with its data. It has one lane, which every rank reads.

#include <atomic>

#include "base/fail.h"
#include "base/random.h"
#include "base/words.h"
#include "stream/parts_sampler.h"
#include "stream/recount.h"

namespace infeed {
namespace {

class FileOrderSampler final : public PartsSampler {
 public:
  explicit FileOrderSampler(const Options& options)
      : PartsSampler(options), stream_(*streams_[0]) {}

  std::int64_t steps_per_epoch() const override {
    return sequence_.steps_per_epoch.value_or(schedule_of(records_).steps_per_pass());
  }

  std::optional<StepShape> shape(std::int64_t step) const override {
    const Schedule schedule = schedule_of(records_);
    return schedule.steps_per_pass() > 0 ? schedule.step(step).shape : usual_shape();
  }

  void plan(std::int64_t step, std::int64_t begin, std::int64_t end,
            BatchPlan& plan) const override {
    look_for_end(step, plan);
    const std::int64_t records = records_;
    if (records > 0 && schedule_of(records).steps_per_pass() == 0) {
      fail<ConfigError>(
          R"(A step takes {} on all ranks together, but the stream has {}, so last="drop" leaves no )"
          R"(step. Use a smaller batch, or last="pad".)",
          counted(sequence_.global_batch_size * sequence_.stack, "row"),
          counted(records, stream_.plan().preparers.empty() ? "record" : "row"));
    }
    const Schedule::Step scheduled = step_of(step, records);
    LaneWindow window;
    add_rows(scheduled, begin, std::min(end, scheduled.shape.size()), plan,
             [&](const RowPosition& position, bool& valid) {
               const std::int64_t row = row_at(position, records);
               if (!window.has(row)) window = stream_.window_with(0, row, plan);
               const std::int64_t number = records > 0 ? row % records : row;
               valid = records == 0 || row / records == position.pass;
               Piece drawn = window.draw(
                   row, make_key(Purpose::kSample, sequence_.seed, position.pass, number));
               drawn.number_in_pass = number;
               return drawn;
             });
  }

  std::optional<Piece> replacement(const RowPosition& position,
                                   std::int64_t attempt) const override {
    return stream_.replacement(0, row_at(position, records_), replacement_key(position), attempt);
  }

  std::int64_t dropped_rows() const override { return schedule_of(records_).dropped_rows(); }

  void release_before(std::int64_t step) const override {
    stream_.lane(0)->release_before(first_row_of(step, records_));
  }

  std::vector<PartStats> part_stats(std::int64_t step) const override {
    const std::map<std::int64_t, std::int64_t> rows = rows_of_own_lanes(0, step);
    return {{rows.at(0),
             passes_at(stream_.plan(), stream_.state(first_batch_of(step), rows), rows.at(0))}};
  }

 private:
  Schedule schedule_of(std::int64_t records) const {
    Schedule schedule = schedule_;
    schedule.rows_per_pass = records;
    return schedule;
  }

  Schedule::Step step_of(std::int64_t step, std::int64_t records) const {
    const std::int64_t batch = first_batch_of(step);
    const Schedule schedule = schedule_of(records);
    return schedule.steps_per_pass() > 0 ? schedule.step(step)
                                         : Schedule::Step{0, batch, usual_shape()};
  }

  // Padding is the first rows of the next pass.
  std::int64_t row_at(const RowPosition& position, std::int64_t records) const {
    return position.pass * records + position.batch * sequence_.global_batch_size + position.row;
  }

  std::int64_t first_row_of(std::int64_t step, std::int64_t records) const {
    const Schedule::Step scheduled = step_of(step, records);
    return row_at({scheduled.pass, scheduled.first_batch, 0}, records);
  }

  std::int64_t learn_records() const {
    if (const auto rows = stream_.lane(0)->rows_per_pass()) records_ = *rows;
    return records_;
  }

  // Reads until it is known whether another step follows this one.
  void look_for_end(std::int64_t step, BatchPlan& plan) const {
    const std::int64_t needed =
        sequence_.last == Last::kDrop ? first_row_of(step + 2, 0) - 1 : first_row_of(step + 1, 0);
    for (std::int64_t row = first_row_of(step, 0); records_ == 0 && rows_met_ <= needed;) {
      if (learn_records() > 0) return;
      row = stream_.window_with(0, row, plan).end_row();
      if (learn_records() == 0 && row > rows_met_) rows_met_ = row;
    }
  }

  std::vector<std::int64_t> own_lanes(int /*part*/) const override { return {0}; }

  std::map<std::int64_t, std::int64_t> rows_of_own_lanes(int /*part*/,
                                                         std::int64_t step) const override {
    return {{0, first_row_of(step, learn_records())}};
  }

  std::int64_t rows_of_any_lane(int /*part*/, const PartState& saved,
                                std::int64_t step) const override {
    return first_row_of(step, saved.rows_per_pass.value_or(0));
  }

  void on_restore(const PartsState& /*saved*/) const override { learn_records(); }

  const StreamPart& stream_;
  mutable std::atomic<std::int64_t> records_ = 0;   // Of a pass, once its end has been met.
  mutable std::atomic<std::int64_t> rows_met_ = 0;  // Until then, it has at least so many.
};

}  // namespace

std::shared_ptr<const Sampler> file_order_sampler(const PartsSampler::Options& options) {
  return std::make_shared<FileOrderSampler>(options);
}

}  // namespace infeed
