#pragma once

#include "field/staged_column.h"
#include "infeed/stats.h"
#include "loader/meter.h"

namespace infeed {

// What advice depends on, beside the times.
struct Resources {
  int threads = 0;
  int cores = 0;
  bool staging = false;  // Whether it is switched on.
  StagedTotals staged{};
};

// The rates, the bottleneck and the advice.
Stats make_stats(const Counters& recent, const Resources& resources);

}  // namespace infeed
