#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/python.h"

namespace infeed {

enum class Activity {
  kRead,    // Waiting for storage.
  kDecode,  // Making a record's cache entry.
  kStage,   // Keeping it.
  kMake,    // Making a row; for a record that is not staged this may include decoding.
  kWait,    // The consumer, for a batch.
  kTransfer,
};

struct Span {
  Activity activity;
  std::int64_t subject;  // The record, or for the consumer the step.
  double start;
  double end;
};

struct WorkTotals {
  double storage_seconds = 0;
  double compute_seconds = 0;
  std::int64_t rows = 0;
  std::int64_t misses = 0;    // Rows that had to decode a record that could be staged.
  double python_seconds = 0;  // Of either kind.

  double seconds() const { return storage_seconds + compute_seconds; }

  WorkTotals& operator+=(const WorkTotals& more) {
    storage_seconds += more.storage_seconds;
    compute_seconds += more.compute_seconds;
    rows += more.rows;
    misses += more.misses;
    python_seconds += more.python_seconds;
    return *this;
  }

  WorkTotals since(const WorkTotals& before) const {
    return {storage_seconds - before.storage_seconds, compute_seconds - before.compute_seconds,
            rows - before.rows, misses - before.misses, python_seconds - before.python_seconds};
  }
};

// A worker's stopwatch. Each lap ends where the next begins, so no time goes uncounted.
class WorkLog {
 public:
  void start(bool tracing) {
    totals = {};
    spans.clear();
    tracing_ = tracing;
    lap_start_ = seconds_now();
  }

  // Gives the seconds of the lap.
  double lap(Activity activity, std::int64_t record) {
    const double end = seconds_now();
    const double start = std::exchange(lap_start_, end);
    (activity == Activity::kRead ? totals.storage_seconds : totals.compute_seconds) += end - start;
    if (tracing_) spans.push_back({activity, record, start, end});
    return end - start;
  }

  // Counts what no lap has, such as the time of fields too quick to be worth timing.
  // `borrowed_seconds` of the reads were spent waiting for another thread to compute.
  void finish(std::int64_t rows, double borrowed_seconds) {
    const double moved = std::min(borrowed_seconds, totals.storage_seconds);
    totals.storage_seconds -= moved;
    totals.compute_seconds += seconds_now() - lap_start_ + moved;
    totals.rows += rows;
    totals.python_seconds += std::exchange(seconds_in_python(), 0);
  }

  WorkTotals totals;
  std::vector<Span> spans;

 private:
  bool tracing_ = false;
  double lap_start_ = 0;
};

}  // namespace infeed
