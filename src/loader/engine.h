#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "infeed/log.h"
#include "loader/core_share.h"
#include "loader/meter.h"
#include "loader/tally.h"

namespace infeed {

struct Handover {
  std::int64_t step;
  std::int64_t rows;
  double wait_seconds;
  bool waited;  // Whether the step was unfinished when it was asked for.
};

// As much of the stats as costs nothing.
struct StallStats {
  double wait_fraction = 0;
  bool has_starved = false;
  Counters total;  // With the wait that is under way.
};

// A loader at work in one process. It hands over its workers' steps, times who waits for whom,
// and by that sets the number of threads and warns. Any thread may call.
class Engine {
 public:
  Engine(std::shared_ptr<const LoaderConfig> config, Tally tally);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() { stop(); }

  // The two halves of `take`, for a consumer that has another thread fetch its steps ahead.
  Outcome fetch(std::int64_t step, ReadAhead read_ahead);
  void note_handover(const Handover& handover);

  Outcome take(std::int64_t step, ReadAhead read_ahead);
  void read_ahead_from(std::int64_t step);
  StallStats stall_stats() const;
  void add_transfer_time(double seconds);
  Stats stats() const;

  void start_trace() { workers_->exchange_trace(Trace()); }
  std::string stop_trace();

  void drop_steps_ahead() { workers_->drop_steps_ahead(); }
  void stop();

 private:
  void start_threads();
  void note_stage_dir(Messages& messages);
  void review(Messages& messages);
  void look_at_host();
  void set_threads(double wanted);
  Stats recent_stats() const;

  const std::shared_ptr<const LoaderConfig> config_;
  const std::shared_ptr<Workers> workers_;
  std::atomic<double> fetching_since_ = 0;  // Zero between fetches.
  std::atomic<bool> is_in_use_ = false;  // Two threads may each make one, of which one is dropped.

  mutable std::mutex mutex_;  // Guards all below.
  CoreShare core_share_;
  int cores_ = 1;
  int threads_ = 0;
  Meter meter_;
  Counters last_review_;
  std::int64_t last_step_ = 0;
  Tally tally_;
  bool told_of_starving_ = false;
  bool told_of_stage_file_ = false;
};

}  // namespace infeed
