#include "loader/meter.h"

#include <algorithm>
#include <utility>

namespace infeed {
namespace {

constexpr double kRecentSeconds = 10;
constexpr std::int64_t kRecentSteps = 200;
constexpr double kSecondsBetweenMarks = 0.05;

}  // namespace

double Counters::threads_needed() const {
  if (work.rows == 0) return 0;
  const double seconds_per_row = work.seconds() / static_cast<double>(work.rows);
  return seconds_per_row * static_cast<double>(rows) / std::max(seconds - wait_seconds, 1e-9);
}

void Meter::add_step(double now, double wait_seconds, std::int64_t rows, const WorkTotals& work) {
  total_ = {now,
            total_.wait_seconds + (marks_.empty() ? 0 : wait_seconds),
            total_.transfer_seconds + std::exchange(transfer_seconds_, 0),
            total_.steps + 1,
            total_.rows + rows,
            work};
  if (marks_.empty()) {
    // The work on the first steps is kept, or a short run might have none to make_stats by.
    marks_.push_back(total_);
    marks_.back().work = {};
  } else if (now - marks_.back().seconds >= kSecondsBetweenMarks) {
    marks_.push_back(total_);
  }
  while (marks_.size() > 1 && now - marks_[1].seconds >= kRecentSeconds &&
         total_.steps - marks_[1].steps >= kRecentSteps) {
    marks_.pop_front();
  }
}

}  // namespace infeed
