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
  bool has_options = true;
  bool threads_given = false;
  bool has_stage_dir = false;
  bool remote = false;
  bool streams = false;
  bool serial_code = false;  // Whether a Python object is read one call at a time.
  bool float_images = false;
};

// The rates, the bottleneck and the advice.
Stats make_stats(const Counters& recent, const Resources& resources);

}  // namespace infeed
