#pragma once

#include <string>

#include "infeed/loader.h"

namespace infeed::cli {

struct Speed {
  // The clocks as they stand, and what they have added since for so many rows.
  static Speed so_far();
  static Speed since(const Speed& start, double rows);

  double per_second() const { return rows / seconds; }
  double per_core_second() const { return rows / core_seconds; }

  double rows = 0;
  double seconds = 0;
  double core_seconds = 0;
};

// Each takes batches as fast as they come, with a progress bar.
Speed time_first_epoch(Loader& loader);
Speed time_later_epochs(Loader& loader, int epochs);

// Of endless steps, from the second on, for that long.
Speed time_stream(Loader& loader, double seconds);

}  // namespace infeed::cli
