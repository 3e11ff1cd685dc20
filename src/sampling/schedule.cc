#include "sampling/schedule.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace infeed {

// Batches of two sizes cannot be stacked, so a short one is a step of its own, after a stack that
// may itself be short.
std::int64_t Schedule::steps_per_pass() const {
  const std::int64_t full_batches = rows_per_pass / global_batch_size;
  const std::int64_t partial_batches = rows_per_pass % global_batch_size != 0 ? 1 : 0;
  if (last == Last::kDrop) return full_batches / stack;
  if (last == Last::kPad) return divide_up(full_batches + partial_batches, stack);
  return divide_up(full_batches, stack) + partial_batches;
}

Schedule::Step Schedule::step(std::int64_t number) const {
  const std::int64_t pass = number / steps_per_pass();
  const std::int64_t first_batch = number % steps_per_pass() * stack;
  if (last != Last::kShort) return {pass, first_batch, {stack, batch_size()}};
  const std::int64_t full_batches = rows_per_pass / global_batch_size;
  if (first_batch >= full_batches)
    return {pass, full_batches, {1, rows_per_pass % global_batch_size}};
  return {pass, first_batch, {std::min(stack, full_batches - first_batch), batch_size()}};
}

RowPosition Schedule::position(const Step& step, std::int64_t index) const {
  const std::int64_t row = index % step.shape.rows;
  const std::int64_t rows_of_rank = global_batch_size / own.world_size;
  const int rank = row < rows_of_rank ? own.rank : own.further_ranks[row / rows_of_rank - 1];
  return {step.pass, step.first_batch + index / step.shape.rows,
          rank * rows_of_rank + row % rows_of_rank};
}

}  // namespace infeed
