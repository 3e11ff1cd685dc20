#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "base/per_process.h"
#include "infeed/loader.h"
#include "loader/config.h"
#include "loader/engine.h"
#include "loader/position.h"

namespace infeed {

// What a Loader and its Steps share. Any thread may call.
class Loader::Impl {
 public:
  explicit Impl(std::shared_ptr<const LoaderConfig> config);

  const LoaderConfig& config() const { return *config_; }

  // Starts it if need be. Throws Error once closed.
  std::shared_ptr<Engine> engine();

  // Calls `use` with the position, under the lock.
  template <class Use>
  auto with_position(const Use& use) {
    const std::scoped_lock lock(process_->mutex);
    position_.set_steps_per_epoch(config_->sampler->steps_per_epoch());
    return use(position_);
  }

  // Throws the outcome's failure, if it has one.
  Batch to_batch(Outcome outcome) const;

  Batch batch(std::int64_t step);
  std::string stop_trace();
  Stats stats();
  void load_state(const LoaderState& state, Missing missing);
  void close();

 private:
  struct Process {
    std::mutex mutex;  // Guards the engine, and all of Impl that is not const.
    std::shared_ptr<Engine> engine;
  };

  const std::shared_ptr<const LoaderConfig> config_;
  const Tally at_start_;
  PerProcess<Process> process_;
  Position position_;
  std::optional<std::int64_t> last_asked_;  // Of batch().
  std::optional<Stats> final_stats_;        // Set once closed,
  std::string final_trace_;                 // as is this.
};

// One thread at a time.
class Steps::Impl {
 public:
  Impl(std::shared_ptr<Loader::Impl> loader, std::function<Iteration(Position&)> begin)
      : loader_(std::move(loader)), begin_(std::move(begin)) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl();

  std::optional<Batch> next();

  // What came of getting a step's batch.
  struct Delivery {
    bool failed = false;  // By a fault in its data, so that the next step is to follow.
    std::int64_t rows = 0;
    double wait_seconds = 0;
    double transfer_seconds = 0;
    bool waited = false;
  };

  // Has `deliver` get the next step's batch, and then moves the position and the stats on. If that
  // throws, nothing moves and the step is still the next. Gives false at the end.
  bool advance(const std::function<Delivery(std::int64_t step)>& deliver);

 private:
  void hand_over(Iteration& iteration);

  std::shared_ptr<Loader::Impl> loader_;
  std::function<Iteration(Position&)> begin_;
  std::optional<Iteration> iteration_;
};

}  // namespace infeed
