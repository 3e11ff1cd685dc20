#include "sampling/queue_sampler.h"

#include <algorithm>
#include <stdexcept>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/words.h"

namespace infeed {

std::int64_t QueueSampler::push(std::vector<std::int64_t> records, std::uint64_t key) {
  for (const std::int64_t record : records) {
    if (record >= 0 && record < records_) continue;
    fail<std::out_of_range>("The sampler gave record {}, but the data set has {}.", record,
                            counted(records_, "record"));
  }
  const std::scoped_lock lock(queue_->mutex);
  queue_->steps.emplace(queue_->next_step, Chosen{std::move(records), key});
  return queue_->next_step++;
}

void QueueSampler::forget(std::int64_t step) {
  const std::scoped_lock lock(queue_->mutex);
  queue_->steps.erase(step);
}

std::int64_t QueueSampler::steps_per_epoch() const { return divide_up(records_, batch_size_); }

StepShape QueueSampler::usual_shape() const { return {.rows = std::min(batch_size_, records_)}; }

std::optional<StepShape> QueueSampler::shape(std::int64_t step) const {
  const std::scoped_lock lock(queue_->mutex);
  const auto found = queue_->steps.find(step);
  if (found == queue_->steps.end()) return std::nullopt;
  return StepShape{.rows = std::ssize(found->second.records)};
}

void QueueSampler::plan(std::int64_t step, std::int64_t begin, std::int64_t end,
                        BatchPlan& plan) const {
  const std::scoped_lock lock(queue_->mutex);
  const auto found = queue_->steps.find(step);
  if (found == queue_->steps.end()) return;  // Nobody will take it.
  const auto& [records, key] = found->second;
  for (std::int64_t index = begin; index < end; ++index) {
    plan.add_row(index, {0, step, index});
    plan.add_piece(records[index], make_key(key, index, records[index]));
  }
}

LoaderState QueueSampler::state(std::int64_t /*step*/) const {
  fail<ConfigError>("This loader follows your own sampler, so save the state of that.");
}

std::int64_t QueueSampler::restore(const LoaderState& /*state*/, Missing /*missing*/) const {
  fail<ConfigError>("This loader follows your own sampler, so restore the state of that.");
}

}  // namespace infeed
