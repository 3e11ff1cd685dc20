#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "stream/lane_reader.h"

namespace infeed {

// What a lane starts from.
struct LaneStart {
  LaneBookmark bookmark{};
  std::optional<std::int64_t> rows_per_pass{};
};

// A lane at work in one process. Its thread keeps the window after the one in use ready, and goes
// to any other row by reading on from the nearest bookmark. Any thread may call.
class Lane : public std::enable_shared_from_this<Lane> {
 public:
  Lane(std::shared_ptr<const LanePlan> plan, std::int64_t number, const LaneStart& start);

  // Gives an empty one if it is not ready, and then starts on it.
  LaneWindow request(std::int64_t row);

  // As `request`, unless that row or a later one has been asked for, or it is stopped.
  void start_towards(std::int64_t row);

  // Throws what reading or this thread's WhileWaiting does. The next call tries again.
  LaneWindow wait_for(std::int64_t row, const std::atomic<bool>* is_given_up = nullptr);

  // No row before this one will be asked for soon.
  void release_before(std::int64_t row);

  // The latest that it knows.
  LaneBookmark bookmark_before(std::int64_t row) const;

  // Known once the only lane has made a pass.
  std::optional<std::int64_t> rows_per_pass() const;

  // Of the time that its last window took.
  double storage_share() const { return storage_share_; }

  // Its thread keeps it alive until it is stopped. One that is stuck past the deadline is left.
  void stop();
  void join(std::chrono::steady_clock::time_point deadline);

 private:
  void head_for(std::int64_t row);
  LaneWindow find(std::int64_t row) const;
  LaneBookmark nearest_bookmark(std::int64_t row) const;
  std::optional<std::int64_t> next_target() const;
  void remember(const LaneBookmark& bookmark);
  void check_running() const;
  void work();
  void read_towards(std::int64_t row, std::unique_lock<std::mutex>& lock);
  void note_pass(const LaneBookmark& before, const LaneBookmark& after);

  const std::shared_ptr<const LanePlan> plan_;
  const std::int64_t number_;
  const LaneBookmark start_;
  std::atomic<bool> stopped_ = false;
  std::atomic<double> storage_share_ = 1;

  // Only its thread uses these two.
  std::optional<LaneReader> reader_;
  std::int64_t empty_passes_ = 0;

  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable wanted_;
  std::condition_variable changed_;
  std::map<std::int64_t, LaneWindow> windows_;      // By their first rows,
  std::map<std::int64_t, LaneBookmark> bookmarks_;  // as are these,
  std::deque<std::int64_t> remembered_;             // of which the oldest are forgotten.
  std::multiset<std::int64_t> awaited_;
  std::int64_t latest_ = 0;  // The row that was last asked for.
  std::optional<std::int64_t> rows_per_pass_;
  std::exception_ptr failure_;
  std::int64_t failed_row_ = 0;
  double failure_holds_until_ = 0;
  std::thread thread_;
  bool is_working_ = false;
};

}  // namespace infeed
