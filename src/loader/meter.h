#pragma once

#include <cstdint>
#include <deque>

#include "field/work_log.h"

namespace infeed {

// Running totals of a loader and its consumer, or the difference of two such.
struct Counters {
  double seconds = 0;
  double wait_seconds = 0;
  double transfer_seconds = 0;
  std::int64_t steps = 0;
  std::int64_t rows = 0;  // Handed over.
  WorkTotals work{};

  Counters since(const Counters& before) const {
    return {seconds - before.seconds,
            wait_seconds - before.wait_seconds,
            transfer_seconds - before.transfer_seconds,
            steps - before.steps,
            rows - before.rows,
            work.since(before.work)};
  }

  // The threads that it takes to make rows as fast as the consumer would use them if it never
  // had to wait.
  double threads_needed() const;
};

// Remembers the recent past. Time starts when the first batch is handed over. One thread at a time.
class Meter {
 public:
  void add_step(double now, double wait_seconds, std::int64_t rows, const WorkTotals& work);
  void add_transfer(double seconds) { transfer_seconds_ += seconds; }

  const Counters& total() const { return total_; }

  // Of the last ten seconds or 200 steps, whichever is longer.
  Counters recent() const { return marks_.empty() ? Counters() : total_.since(marks_.front()); }

 private:
  Counters total_;
  double transfer_seconds_ = 0;  // Since the last step.
  std::deque<Counters> marks_;
};

}  // namespace infeed
