#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>

namespace infeed {

// What tasks share with the thread that waits for them.
struct TaskContext {
  std::atomic<std::int64_t> done = 0;  // In whatever unit the tasks count.
  std::atomic<bool> cancelled = false;

  // Adds to `done`. Throws if the task should end.
  void advance(std::int64_t amount);
};

// For as long as it lives, this thread's waits for the network call `check` now and then, which may
// throw to give up.
class WhileWaiting {
 public:
  explicit WhileWaiting(std::function<void()> check);
  WhileWaiting(const WhileWaiting&) = delete;
  WhileWaiting& operator=(const WhileWaiting&) = delete;
  ~WhileWaiting();

  // Once a check has thrown, this throws the same at once, so that no handler can swallow it.
  static void call();

  // As if a check had thrown.
  static void give_up(std::exception_ptr failure);

 private:
  std::function<void()> check_;
  mutable std::exception_ptr failure_;
  const WhileWaiting* outer_;
};

// Runs `task(i, context)` for each `i` below `count`, on the usable cores. Meanwhile the caller
// passes `done` to `report`, which may throw to give up. Throws what the lowest failed task did.
void run_in_parallel(std::int64_t count,
                     const std::function<void(std::int64_t, TaskContext&)>& task,
                     const std::function<void(std::int64_t)>& report);

}  // namespace infeed
