#include "loader/workers.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "base/thread.h"

namespace infeed {
namespace {

using std::chrono_literals::operator""ms;

constexpr auto kBetweenWaitCalls = 20ms;

// A thread that takes longer to stop is stuck in a read. It is left to end by itself.
constexpr auto kStopTimeout = 1000ms;

// A thread takes rows for about this long at a time, so that the lock costs it under 1%. With many
// threads it takes more, so that all of them together come by only so often.
constexpr double kSecondsPerItem = 100e-6;
constexpr double kMostItemsPerSecond = 100e3;

// Or this long where each work item calls Python, whose GIL may take 5 ms to come by.
constexpr double kSecondsPerPythonItem = 40e-3;

}  // namespace

Workers::Workers(std::shared_ptr<const LoaderConfig> config)
    : config_(std::move(config)), rows_(*config_) {
  for (std::size_t output = 0; output < config_->outputs.size(); ++output)
    pools_.emplace_back(config_->tensor_bytes(output), config_->steps_ahead);
}

std::shared_ptr<Workers::Job> Workers::new_job(std::int64_t step, const StepShape& shape) {
  Outcome outcome{.tensors = {}, .rows = shape.size()};
  for (std::size_t field = 0; field < pools_.size(); ++field) {
    Tensor& tensor = outcome.tensors.emplace_back(
        Tensor{config_->outputs[field].dtype, config_->tensor_shape(field, shape), nullptr});
    tensor.memory = pools_[field].take(tensor.size() * size_of(tensor.dtype));
  }
  return std::shared_ptr<Job>(new Job{step, shape.bucket, std::move(outcome)});
}

// Puts the step's job after those that others are already waiting for.
std::shared_ptr<Workers::Job> Workers::claim(std::int64_t step) {
  const auto found = std::ranges::find_if(
      jobs_, [&](const auto& job) { return job->step == step && !job->claimed; });
  const std::optional<StepShape> shape = config_->sampler->shape(step);
  if (!shape) fail<Error>("This iterator was begun in another process. Call iter() again.");
  std::shared_ptr<Job> job = found != jobs_.end() ? *found : new_job(step, *shape);
  std::erase(jobs_, job);
  jobs_.insert(std::ranges::find(jobs_, false, &Job::claimed), job);
  job->claimed = true;
  return job;
}

void Workers::queue_steps_from(std::int64_t first) {
  const std::int64_t end = first + config_->steps_ahead;
  std::erase_if(jobs_, [&](const auto& job) {
    return job->is_given_up = !job->claimed && (job->step < first || job->step >= end);
  });
  auto job = std::ranges::find(jobs_, false, &Job::claimed);
  for (std::int64_t step = first; step < end; ++step, ++job) {
    if (job != jobs_.end() && (*job)->step == step) continue;
    const std::optional<StepShape> shape = config_->sampler->shape(step);
    if (!shape) return;
    job = jobs_.insert(job, new_job(step, *shape));
  }
}

void Workers::read_ahead_from(std::int64_t step) {
  const std::scoped_lock lock(mutex_);
  check_running();
  queue_steps_from(step);
  work_appeared_.notify_one();
}

Outcome Workers::take(std::int64_t step, ReadAhead read_ahead) {
  std::unique_lock lock(mutex_);
  check_running();
  const std::shared_ptr<Job> job = claim(step);
  job->outcome.waited = !job->done();
  job->alone = read_ahead == ReadAhead::kAsBefore;
  try {
    if (read_ahead == ReadAhead::kFromHere) queue_steps_from(step + 1);
    lock.unlock();
    work_appeared_.notify_one();
    lock.lock();
    wait_for(*job, lock);
  } catch (...) {
    if (!lock) lock.lock();
    job->is_given_up = true;
    std::erase(jobs_, job);
    throw;
  }
  std::erase(jobs_, job);
  if (config_->has_streams) trim(job->outcome, config_->sampler->shape(step).value());
  return std::move(job->outcome);
}

void Workers::trim(Outcome& outcome, const StepShape& shape) const {
  outcome.rows = shape.size();
  for (Tensor& tensor : outcome.tensors) {
    tensor.shape[0] = shape.batches;
    tensor.shape[config_->options.stack > 1 ? 1 : 0] = shape.rows;
  }
}

void Workers::drop_steps_ahead() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(jobs_, [](const auto& job) { return job->is_given_up = !job->claimed; });
}

std::optional<std::int64_t> Workers::newly_oldest_step() {
  std::int64_t oldest = std::numeric_limits<std::int64_t>::max();
  for (const auto& job : jobs_) oldest = job->done() ? oldest : std::min(oldest, job->step);
  return std::exchange(oldest_step_, oldest) != oldest ? std::optional(oldest) : std::nullopt;
}

void Workers::wait_for(const Job& job, std::unique_lock<std::mutex>& lock) {
  while (!work_ended_.wait_for(lock, kBetweenWaitCalls, [&] { return stopped_ || job.done(); })) {
    if (!config_->options.on_wait) continue;
    lock.unlock();
    config_->options.on_wait();
    lock.lock();
  }
  check_running();
}

void Workers::check_running() const {
  if (stopped_) fail<Error>("The loader is closed. Build a new one.");
}

void Workers::set_threads(int threads) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  for (int thread = static_cast<int>(threads_.size()); thread < threads; ++thread) {
    threads_.push_back(
        start_thread("infeed-worker", [self = shared_from_this(), thread] { self->work(thread); }));
    ++live_threads_;
  }
  if (threads == std::exchange(wanted_threads_, threads)) return;
  work_appeared_.notify_all();
  threads_changed_.notify_all();
}

void Workers::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  jobs_.clear();
  work_appeared_.notify_all();
  threads_changed_.notify_all();
  work_ended_.notify_all();
  const bool ended = work_ended_.wait_for(lock, kStopTimeout, [&] { return live_threads_ == 0; });
  for (std::thread& thread : threads_) ended ? thread.join() : thread.detach();
  threads_.clear();
}

Workers::Jobs::iterator Workers::first_unstarted() {
  return std::ranges::find_if(jobs_,
                              [](const auto& job) { return job->next_row < job->outcome.rows; });
}

void Workers::work(int thread) {
  // Otherwise a worker that the consumer wakes may take the consumer's own core from it.
  const sched_param no_priority{};
  ::sched_setscheduler(0, SCHED_BATCH, &no_priority);
  RowMaker::Scratch scratch;
  const WhileWaiting waiting([this] { check_running(); });
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    const auto found = first_unstarted();
    if (thread >= wanted_threads_ || found == jobs_.end()) {
      (thread >= wanted_threads_ ? threads_changed_ : work_appeared_).wait(lock);
      continue;
    }
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may be given up meanwhile.
    const std::shared_ptr<Job> job = *found;
    work_on(*job, thread, scratch, lock);
    if (job->claimed && job->done()) work_ended_.notify_all();
  }
  --live_threads_;
  work_ended_.notify_all();
}

void Workers::work_on(Job& job, int thread, RowMaker::Scratch& scratch,
                      std::unique_lock<std::mutex>& lock) {
  Outcome& outcome = job.outcome;
  WorkLog& log = scratch.workspace.log;
  const std::int64_t first = job.next_row;
  std::int64_t end = std::min(first + rows_per_item_, outcome.rows);
  if (end < outcome.rows) end = config_->sampler->split_point(job.step, end);
  job.next_row = end;
  WorkItem item{job.step, job.bucket, outcome.tensors, first, end};
  ++job.threads;
  log.start(trace_.has_value());
  Lookahead* lookahead = rows_.lookahead();
  const std::int64_t last_step = job.alone ? job.step : std::numeric_limits<std::int64_t>::max();
  Downloads downloads;
  if (lookahead != nullptr) downloads = lookahead->claim({job.step, first}, end - first);
  item.oldest_step = config_->has_streams ? newly_oldest_step() : std::nullopt;
  const bool has_more = first_unstarted() != jobs_.end();
  lock.unlock();

  // Each wakes two more, so that the consumer pays for one, however many there are.
  for (int i = 0; has_more && i < 2; ++i) work_appeared_.notify_one();
  if (lookahead != nullptr) lookahead->top_up(last_step);
  scratch.plan.is_given_up = &job.is_given_up;
  rows_.make(item, scratch);
  std::vector<RecordNotice>& notices = scratch.workspace.notices;
  if (notices.empty()) scratch.plan.held.clear();
  if (lookahead != nullptr) lookahead->release(downloads);
  log.finish(item.next - first, std::exchange(scratch.workspace.cursor.borrowed_seconds, 0));

  lock.lock();
  --job.threads;
  outcome.skipped.insert(outcome.skipped.end(), item.skipped.begin(), item.skipped.end());
  std::ranges::move(scratch.plan.held, std::back_inserter(outcome.held));
  outcome.notices.insert(outcome.notices.end(), notices.begin(), notices.end());
  notices.clear();
  std::ranges::move(scratch.plan.losses, std::back_inserter(outcome.losses));
  const PaddedCounts tokens = std::exchange(scratch.workspace.tokens, {});
  outcome.tokens.add(tokens.real, tokens.places);
  const PaddedCounts audio = std::exchange(scratch.workspace.audio, {});
  outcome.audio.add(audio.real, audio.places);
  if (item.failure && (!outcome.failure || item.next < job.failed_row)) {
    outcome.failure = item.failure;
    job.failed_row = item.next;
    job.next_row = outcome.rows;  // Every row before it has been taken already.
  }
  totals_ += log.totals;
  if (trace_) trace_->add(thread, log.spans);
  const double seconds = config_->prefers_batches
                             ? kSecondsPerPythonItem
                             : std::max(kSecondsPerItem, wanted_threads_ / kMostItemsPerSecond);
  const double fitting = static_cast<double>(end - first) * seconds / log.totals.seconds();
  // No thread is left without rows.
  const std::int64_t share = divide_up(outcome.rows * config_->steps_ahead, wanted_threads_);
  const std::int64_t most = std::min({2 * rows_per_item_, outcome.rows, share});
  rows_per_item_ = static_cast<std::int64_t>(std::clamp(fitting, 1.0, static_cast<double>(most)));
}

WorkTotals Workers::totals() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

std::optional<Trace> Workers::exchange_trace(std::optional<Trace> trace) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(trace_, std::move(trace));
}

void Workers::trace_consumer(const Span& span) {
  const std::scoped_lock lock(mutex_);
  if (trace_) trace_->add(Trace::kConsumer, {&span, 1});
}

}  // namespace infeed
