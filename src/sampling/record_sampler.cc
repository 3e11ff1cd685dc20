#include "sampling/record_sampler.h"

#include "base/fail.h"
#include "base/random.h"
#include "base/words.h"
#include "sampling/permutation.h"
#include "sampling/state.h"

namespace infeed {

RecordSampler::RecordSampler(const Options& options, std::int64_t rows_per_pass)
    : sequence_(options.sequence),
      schedule_{rows_per_pass, sequence_.global_batch_size, sequence_.last, sequence_.stack,
                options.own},
      pairing_(options.pairing),
      rows_(options.rows),
      bucket_(options.bucket) {
  if (schedule_.steps_per_pass() > 0) return;
  fail<ConfigError>(
      R"(A step takes {} on all ranks together, but the data set has {}, so last="drop" would )"
      R"(leave no step. Use a smaller batch, or last="pad".)",
      counted(sequence_.global_batch_size * sequence_.stack, "row"),
      counted(sequence_.records, rows_ ? "row" : "record"));
}

std::int64_t RecordSampler::steps_per_epoch() const {
  return sequence_.steps_per_epoch.value_or(schedule_.steps_per_pass());
}

std::optional<StepShape> RecordSampler::shape(std::int64_t step) const {
  return schedule_.step(step).shape;
}

RowPosition RecordSampler::position(const Schedule::Step& step, std::int64_t index) const {
  RowPosition found = schedule_.position(step, index);
  if (step.shape.rows < schedule_.batch_size()) found.row = valid_row(found.row);
  found.bucket = bucket_;
  return found;
}

void RecordSampler::plan(std::int64_t step, std::int64_t begin, std::int64_t end,
                         BatchPlan& plan) const {
  const Schedule::Step scheduled = schedule_.step(step);
  const auto add = [&](std::int64_t index, const RowPosition& row,
                       const SampledIndex& sampled) -> PlannedRow& {
    PlannedRow& planned = plan.add_row(index, row);
    planned.valid = sampled.valid;
    rows_ ? rows_->add_pieces({sampled.record, sampled.key}, plan)
          : void(plan.add_piece(sampled.record, sampled.key));
    return planned;
  };
  for (std::int64_t index = begin; index < end; ++index) {
    const RowPosition row = position(scheduled, index);
    const RowPosition partner{row.pass, row.batch, row.row ^ 1, bucket_};
    const SampledIndex own = at(row);
    const bool paired = pairing_ == Pairing::kMixed && partner.row < sequence_.global_batch_size;
    const SampledIndex other = paired ? at(partner) : own;
    if (!paired || (sequence_.repeats > 1 && other.record == own.record)) {
      add(index, row, own);
      continue;
    }
    add(index, row, own).mix_key =
        make_key(Purpose::kMix, sequence_.seed, row.pass, row.batch, row.row / 2);
    const bool follows = index + 1 < end && position(scheduled, index + 1) == partner;
    add(follows ? ++index : PlannedRow::kPartnerOnly, partner, other);
  }
}

std::int64_t RecordSampler::split_point(std::int64_t step, std::int64_t index) const {
  if (pairing_ == Pairing::kNone) return index;
  return index + position(schedule_.step(step), index).row % 2;
}

// The first attempts keep to the records that the row's host has staged.
std::optional<Piece> RecordSampler::replacement(const RowPosition& position,
                                                std::int64_t attempt) const {
  constexpr std::int64_t kRandomAttempts = 32;
  if (attempt >= kRandomAttempts + sequence_.records) return std::nullopt;
  const std::uint64_t key =
      make_key(Purpose::kReplace, sequence_.seed, position.pass, position.batch, position.row);
  const bool in_turn = attempt >= kRandomAttempts;
  std::int64_t record = in_turn ? permute(attempt - kRandomAttempts, sequence_.records, key) : 0;
  if (!in_turn || !may_draw(record)) record = any_record(position, make_key(key, attempt));
  return Piece{.record = record, .key = key_of(position, record), .rows = rows_.get()};
}

std::uint64_t RecordSampler::key_of(const RowPosition& position, std::int64_t record) const {
  return make_key(Purpose::kSample, sequence_.seed, position.pass, record, position.batch,
                  position.row);
}

SampledIndex RecordSampler::drawn(const RowPosition& position, std::int64_t record) const {
  return {record, key_of(position, record),
          position.batch * sequence_.global_batch_size + position.row < schedule_.rows_per_pass};
}

LoaderState RecordSampler::state(std::int64_t step) const { return state_at(sequence_, step); }

std::int64_t RecordSampler::restore(const LoaderState& state, Missing /*missing*/) const {
  return restored_step(state, sequence_);
}

}  // namespace infeed
