#include "base/parallel.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/thread.h"
#include "infeed/host.h"

namespace infeed {
namespace {

thread_local const WhileWaiting* innermost = nullptr;

}  // namespace

WhileWaiting::WhileWaiting(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(innermost, this)) {}

WhileWaiting::~WhileWaiting() { innermost = outer_; }

void WhileWaiting::call() {
  const WhileWaiting* const self = innermost;
  if (self == nullptr) return;
  if (self->failure_) std::rethrow_exception(self->failure_);
  try {
    self->check_();
  } catch (...) {
    self->failure_ = std::current_exception();
    throw;
  }
}

void WhileWaiting::give_up(std::exception_ptr failure) {
  if (innermost != nullptr) innermost->failure_ = std::move(failure);
}

void TaskContext::advance(std::int64_t amount) {
  done += amount;
  if (cancelled) fail<Error>("The work was given up.");
}

void run_in_parallel(std::int64_t count,
                     const std::function<void(std::int64_t, TaskContext&)>& task,
                     const std::function<void(std::int64_t)>& report) {
  TaskContext context;
  std::mutex mutex;  // Guards the three below.
  std::int64_t next = 0;
  std::size_t ended = 0;
  std::map<std::int64_t, std::exception_ptr> failures;
  std::condition_variable changed;

  const auto work = [&] {
    const WhileWaiting waiting([&] { context.advance(0); });
    std::unique_lock lock(mutex);
    while (next < count && failures.empty() && !context.cancelled) {
      const std::int64_t index = next++;
      lock.unlock();
      try {
        task(index, context);
        lock.lock();
      } catch (...) {
        lock.lock();
        failures[index] = std::current_exception();
      }
    }
    ++ended;
    changed.notify_one();
  };

  std::vector<std::thread> threads;
  std::exception_ptr failure;
  try {
    for (std::int64_t left = std::min<std::int64_t>(count, usable_cores()); left > 0; --left) {
      threads.push_back(start_thread("infeed-reader", work));
    }
    std::unique_lock lock(mutex);
    while (!changed.wait_for(lock, std::chrono::milliseconds(50),
                             [&] { return ended == threads.size(); })) {
      lock.unlock();
      report(context.done);
      lock.lock();
    }
  } catch (...) {
    failure = std::current_exception();
    context.cancelled = true;
  }
  for (std::thread& thread : threads) thread.join();
  if (!failure && !failures.empty()) failure = failures.begin()->second;
  if (failure) std::rethrow_exception(failure);
}

}  // namespace infeed
