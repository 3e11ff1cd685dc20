#pragma once

#include <cstdint>
#include <vector>

#include "infeed/loader.h"
#include "sampling/batch_plan.h"

namespace infeed {

// The rows of each global batch that one process makes.
struct RankRows {
  int rank = 0;
  int world_size = 1;
  std::vector<int> further_ranks{};

  int ranks() const { return 1 + static_cast<int>(further_ranks.size()); }
};

// Cuts passes of `rows_per_pass` rows into one rank's steps.
struct Schedule {
  struct Step {
    std::int64_t pass;
    std::int64_t first_batch;
    StepShape shape;
  };

  std::int64_t rows_per_pass;
  std::int64_t global_batch_size;
  Last last = Last::kDrop;
  std::int64_t stack = 1;
  RankRows own{};

  std::int64_t batch_size() const { return global_batch_size / own.world_size * own.ranks(); }
  std::int64_t steps_per_pass() const;
  std::int64_t dropped_rows() const {
    return last == Last::kDrop ? rows_per_pass % (global_batch_size * stack) : 0;
  }
  Step step(std::int64_t number) const;

  // Of the step's rows, counted through all its batches.
  RowPosition position(const Step& step, std::int64_t index) const;
};

}  // namespace infeed
