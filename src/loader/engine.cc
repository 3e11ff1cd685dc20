#include "loader/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <new>

#include "base/fail.h"
#include "base/log.h"
#include "base/words.h"
#include "loader/bottleneck.h"

namespace infeed {
namespace {

constexpr double kSecondsBetweenReviews = 0.25;

// Spare threads, so that a run of slow records does not drain the steps made ahead.
constexpr double kHeadroom = 1.2;

// Starving is waiting this share of the time, for this long in all.
constexpr double kStarvingFraction = 0.25;
constexpr double kStarvingSeconds = 1;

// Holds the time of its making for as long as it lives, and then zero.
class Timed {
 public:
  explicit Timed(std::atomic<double>& since) : since_(since) { since_ = seconds_now(); }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() { since_ = 0; }

 private:
  std::atomic<double>& since_;
};

}  // namespace

Engine::Engine(std::shared_ptr<const LoaderConfig> config, Tally tally)
    : config_(std::move(config)),
      workers_(std::make_shared<Workers>(config_)),
      core_share_(config_->own.rank, config_->own.world_size),
      tally_(std::move(tally)) {
  look_at_host();
}

void Engine::stop() {
  workers_->stop();
  if (is_in_use_) config_->sampler->stop();
}

void Engine::start_threads() {
  const std::scoped_lock lock(mutex_);
  is_in_use_ = true;
  if (threads_ == 0) set_threads(cores_);
}

void Engine::read_ahead_from(std::int64_t step) {
  start_threads();
  workers_->read_ahead_from(step);
}

Outcome Engine::fetch(std::int64_t step, ReadAhead read_ahead) {
  start_threads();
  Outcome outcome;
  try {
    const Timed timed(fetching_since_);
    outcome = workers_->take(step, read_ahead);
  } catch (const std::bad_alloc&) {
    fail<Error>(
        "There is no memory for another batch of {}. Keep fewer batches, or make them smaller.",
        in_binary_units(static_cast<double>(config_->step_bytes)));
  }
  if (outcome.failure) return outcome;

  Messages messages;
  {
    const std::scoped_lock lock(mutex_);
    tally_.add(outcome, messages);
    note_stage_dir(messages);
  }
  for (Warning& warning : config_->sampler->take_warnings())
    messages.push_back({warning.level, std::move(warning.text)});
  emit(*config_, messages);
  outcome.held.clear();
  return outcome;
}

void Engine::note_handover(const Handover& handover) {
  Messages messages;
  {
    const std::scoped_lock lock(mutex_);
    const double now = seconds_now();
    workers_->trace_consumer(
        {Activity::kWait, last_step_ = handover.step, now - handover.wait_seconds, now});
    meter_.add_step(now, handover.wait_seconds, handover.rows, workers_->totals());
    if (handover.waited && threads_ < cores_) set_threads(2 * threads_);
    if (now - last_review_.seconds >= kSecondsBetweenReviews) review(messages);
  }
  emit(*config_, messages);
}

Outcome Engine::take(std::int64_t step, ReadAhead read_ahead) {
  const double start = seconds_now();
  Outcome outcome = fetch(step, read_ahead);
  if (!outcome.failure) note_handover({step, outcome.rows, seconds_now() - start, outcome.waited});
  return outcome;
}

StallStats Engine::stall_stats() const {
  const std::scoped_lock lock(mutex_);
  const Counters recent = meter_.recent();
  Counters total = meter_.total();
  if (const double since = fetching_since_; since > 0) total.wait_seconds += seconds_now() - since;
  return {recent.seconds > 0 ? std::min(recent.wait_seconds / recent.seconds, 1.0) : 0,
          told_of_starving_, total};
}

void Engine::review(Messages& messages) {
  const Counters lately = meter_.total().since(last_review_);
  const bool first = last_review_.steps == 0;
  last_review_ = meter_.total();
  look_at_host();
  set_threads(first ? cores_ : lately.threads_needed() * kHeadroom);

  const Counters recent = meter_.recent();
  if (!told_of_starving_ &&
      recent.wait_seconds >= std::max(kStarvingSeconds, kStarvingFraction * recent.seconds)) {
    told_of_starving_ = true;
    const Stats stats = recent_stats();
    messages.push_back(
        {LogLevel::kSlow,
         fmt::format("The accelerator is starving: the loop waits for batches {:.0f}% of its time, "
                     "and the bottleneck is {}. {}",
                     stats.wait_fraction * 100, name_of(stats.bottleneck), stats.advice)});
  }
}

void Engine::note_stage_dir(Messages& messages) {
  if (const auto trouble = workers_->rows().stage_file_trouble();
      trouble && !std::exchange(told_of_stage_file_, true)) {
    messages.push_back(
        {LogLevel::kSlow,
         fmt::format(
             "Nothing more can be kept in stage_dir {} ({}). That costs time and changes no batch.",
             config_->options.stage_dir.value_or("").string(), *trouble)});
  }
}

void Engine::look_at_host() {
  const HostShare share = core_share_.look();
  cores_ = share.cores;
  const double of_ranks = 1.0 * share.local_ranks * config_->own.ranks() / config_->own.world_size;
  workers_->rows().set_host_share(
      config_->sampler->keeps_records_to_ranks() ? std::min(of_ranks, 1.0) : 1);
}

void Engine::set_threads(double wanted) {
  const int threads = config_->options.threads.value_or(
      static_cast<int>(std::clamp<double>(std::ceil(wanted), 1, cores_)));
  workers_->set_threads(threads);
  threads_ = threads;
}

void Engine::add_transfer_time(double seconds) {
  const std::scoped_lock lock(mutex_);
  const double now = seconds_now();
  workers_->trace_consumer({Activity::kTransfer, last_step_, now - seconds, now});
  meter_.add_transfer(seconds);
}

Stats Engine::recent_stats() const {
  const LoaderOptions& options = config_->options;
  const auto is_serial = [](const ColumnView& column) { return column.source().summary().serial; };
  const auto is_float_image = [](const RowSpec& output) {
    return output.role == Role::kImage && is_float(output.dtype);
  };
  return make_stats(
      meter_.recent(),
      {.threads = threads_,
       .cores = cores_,
       .staging = options.stage_bytes != 0,
       .staged = workers_->rows().staged(),
       .has_options = config_->has_options,
       .threads_given = options.threads.has_value(),
       .has_stage_dir = options.stage_dir.has_value(),
       .remote = workers_->rows().lookahead() != nullptr || config_->has_remote_streams,
       .streams = config_->has_streams,
       .serial_code = std::ranges::any_of(config_->table().columns(), is_serial),
       .float_images = std::ranges::any_of(config_->outputs, is_float_image)});
}

Stats Engine::stats() const {
  const std::scoped_lock lock(mutex_);
  Stats stats = recent_stats();
  stats.steps = meter_.total().steps;
  tally_.fill(stats);
  stats.stage_dir_trouble = workers_->rows().stage_file_trouble().value_or("");
  return stats;
}

std::string Engine::stop_trace() {
  return workers_->exchange_trace(std::nullopt).value_or(Trace()).to_json(config_->own.rank);
}

}  // namespace infeed
