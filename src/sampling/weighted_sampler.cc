#include "sampling/weighted_sampler.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/words.h"
#include "sampling/repeat_sampler.h"

namespace infeed {
namespace {

std::int64_t draws_per_pass(const LoaderState& sequence) {
  const std::int64_t rows_per_step = sequence.global_batch_size * sequence.stack;
  if (sequence.steps_per_epoch) return *sequence.steps_per_epoch * rows_per_step;
  if (sequence.last == Last::kDrop && sequence.records < rows_per_step) {
    fail<ConfigError>(
        "An epoch has a draw for each of the {}, which do not fill a step of {}. Pass "
        "steps_per_epoch.",
        counted(sequence.records, "record"), counted(rows_per_step, "row"));
  }
  return sequence.records;
}

// Gives the largest.
double check_weights(std::span<const double> weights, std::int64_t records) {
  if (std::ssize(weights) != records) {
    fail<ConfigError>(
        R"(weights has {}, but the data set has {}. Give one for each record, or "balanced".)",
        counted(std::ssize(weights), "number"), counted(records, "record"));
  }
  const auto bad = std::ranges::find_if(
      weights, [](double weight) { return !std::isfinite(weight) || weight < 0; });
  if (bad != weights.end()) {
    fail<ConfigError>("The weight of record {} is {}. Give it a finite number from 0 up.",
                      bad - weights.begin(), *bad);
  }
  const double largest = std::ranges::max(weights);
  if (largest == 0) fail<ConfigError>("All weights are 0. Give some record a positive one.");
  return largest;
}

}  // namespace

WeightedSampler::WeightedSampler(const Options& options, std::span<const double> weights)
    : RecordSampler(options, draws_per_pass(options.sequence)) {
  const double largest = check_weights(weights, sequence_.records);
  const double units = 0x1p62 / static_cast<double>(weights.size());
  running_totals_.reserve(weights.size());
  for (std::uint64_t total = 0; const double weight : weights) {
    total += static_cast<std::uint64_t>(weight / largest * units) + (weight > 0 ? 1 : 0);
    running_totals_.push_back(total);
  }
  const Bytes all(reinterpret_cast<const std::uint8_t*>(running_totals_.data()),
                  running_totals_.size() * sizeof running_totals_[0]);
  sequence_.weights = fmt::format("{:016x}", hash(all));
}

SampledIndex WeightedSampler::at(const RowPosition& position) const {
  const std::int64_t draw =
      draw_in_row(position.row, sequence_.global_batch_size, sequence_.repeats);
  return drawn(position, any_record(position, make_key(Purpose::kDraw, sequence_.seed,
                                                       position.pass, position.batch, draw)));
}

std::int64_t WeightedSampler::any_record(const RowPosition& /*position*/, std::uint64_t key) const {
  return std::ranges::upper_bound(running_totals_, Random(key).below(running_totals_.back())) -
         running_totals_.begin();
}

bool WeightedSampler::may_draw(std::int64_t record) const {
  return running_totals_[record] > (record == 0 ? 0 : running_totals_[record - 1]);
}

}  // namespace infeed
