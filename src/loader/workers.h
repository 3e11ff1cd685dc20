#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "loader/buffer_pool.h"
#include "loader/config.h"
#include "loader/row_maker.h"
#include "loader/trace.h"

namespace infeed {

// What came of a step.
struct Outcome {
  std::vector<Tensor> tensors;
  std::int64_t rows = 0;
  std::vector<Skip> skipped{};
  std::vector<RecordNotice> notices{};
  std::vector<std::pair<int, std::shared_ptr<const Losses>>> losses{};  // With their parts.
  PaddedCounts tokens{};
  PaddedCounts audio{};
  std::vector<std::shared_ptr<const void>> held{};  // So that those records can still be named.
  std::exception_ptr failure{};  // Of the first row that failed, however the threads ran.
  bool waited = false;           // Whether it was unfinished when it was asked for.
};

enum class ReadAhead {
  kFromHere,  // Start on the steps after this one, and give up others.
  kAsBefore,
};

// The threads that make steps. They share the rows of the step that is needed soonest, so that
// one batch comes as fast as many do. Any thread may call.
class Workers : public std::enable_shared_from_this<Workers> {
 public:
  explicit Workers(std::shared_ptr<const LoaderConfig> config);

  // Waits for a step. Throws what the config's `on_wait` throws, or Error once stopped.
  Outcome take(std::int64_t step, ReadAhead read_ahead);

  // Starts on the steps from this one on, and gives up others.
  void read_ahead_from(std::int64_t step);

  void drop_steps_ahead();

  // Threads past this many rest. There are none at first.
  void set_threads(int threads);

  // The threads keep this object alive until it is called.
  void stop();

  RowMaker& rows() { return rows_; }
  WorkTotals totals() const;

  // Gives the trace so far, and goes on with `trace`.
  std::optional<Trace> exchange_trace(std::optional<Trace> trace);
  void trace_consumer(const Span& span);

 private:
  struct Job {
    std::int64_t step;
    int bucket;
    Outcome outcome;
    std::int64_t next_row = 0;    // The first that no thread has taken.
    std::int64_t failed_row = 0;  // If there is a failure.
    int threads = 0;              // At work on it.
    bool claimed = false;         // By a call of `take`, so it is no longer read-ahead.
    bool alone = false;           // Whether it was asked for by itself, with no step to follow.
    std::atomic<bool> is_given_up = false;

    bool done() const { return next_row == outcome.rows && threads == 0; }
  };

  using Jobs = std::deque<std::shared_ptr<Job>>;

  std::shared_ptr<Job> new_job(std::int64_t step, const StepShape& shape);
  std::shared_ptr<Job> claim(std::int64_t step);
  void queue_steps_from(std::int64_t first);
  void wait_for(const Job& job, std::unique_lock<std::mutex>& lock);
  void check_running() const;
  void trim(Outcome& outcome, const StepShape& shape) const;
  std::optional<std::int64_t> newly_oldest_step();
  Jobs::iterator first_unstarted();
  void work(int thread);
  void work_on(Job& job, int thread, RowMaker::Scratch& scratch,
               std::unique_lock<std::mutex>& lock);

  const std::shared_ptr<const LoaderConfig> config_;
  RowMaker rows_;

  mutable std::mutex mutex_;  // Guards all below, and the jobs but for their tensors' memory.
  std::condition_variable work_appeared_;
  std::condition_variable work_ended_;
  std::condition_variable threads_changed_;  // Those that rest wait for it.
  std::vector<BufferPool> pools_;            // One for each tensor.
  Jobs jobs_;                                // Most urgent first.
  std::int64_t rows_per_item_ = 1;
  std::int64_t oldest_step_ = 0;  // Of those that are unfinished, as the sampler was last told.
  WorkTotals totals_;
  std::optional<Trace> trace_;
  std::atomic<bool> stopped_ = false;  // A worker that waits for the network reads it unlocked.
  int wanted_threads_ = 0;
  int live_threads_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace infeed
