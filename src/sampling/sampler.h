#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "infeed/loader.h"
#include "infeed/log.h"
#include "sampling/batch_plan.h"

namespace infeed {

struct Warning {
  LogLevel level;
  std::string text;
};

// Decides what goes into each of one rank's steps, and owns the state that resumes them. Steps are
// counted across epochs. Any thread may call, and may ask about a step more than once.
class Sampler {
 public:
  Sampler() = default;
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  virtual ~Sampler() = default;

  // Zero if the steps are endless, or until the end of a stream has been met. That is no later than
  // when the epoch's last step has been planned.
  virtual std::int64_t steps_per_epoch() const = 0;
  virtual bool is_endless() const { return false; }

  // The shape that buffers are kept for.
  virtual StepShape usual_shape() const = 0;

  // Nothing if the step is not known yet, or no longer. Reading ahead stops at such a step. The
  // last step of a stream may turn out smaller once it has been planned.
  virtual std::optional<StepShape> shape(std::int64_t step) const = 0;

  // Adds the step's rows from `begin` to `end`. Workers plan their own rows, so that planning
  // takes no time from the consumer and runs on all cores. It may wait for a stream, and throw what
  // reading that does.
  virtual void plan(std::int64_t step, std::int64_t begin, std::int64_t end,
                    BatchPlan& plan) const = 0;

  // The first row from `index` on at which a step can be split without making a row twice.
  virtual std::int64_t split_point(std::int64_t /*step*/, std::int64_t index) const {
    return index;
  }

  // What to draw for a row whose record is bad. Nothing once every record has been tried.
  virtual std::optional<Piece> replacement(const RowPosition& position,
                                           std::int64_t attempt) const = 0;

  // Whether a rank meets only its own share of the records, however long it runs.
  virtual bool keeps_records_to_ranks() const = 0;

  // Of each pass, for want of a full step.
  virtual std::int64_t dropped_rows() const { return 0; }

  // The state before a step.
  virtual LoaderState state(std::int64_t step) const = 0;

  // Gives the step that a state goes on with. Throws ConfigError, showing both sides, if the state
  // is of another sequence of steps.
  virtual std::int64_t restore(const LoaderState& state, Missing missing) const = 0;

  // The rest is for those that read streams.

  // All steps before this one have been made.
  virtual void release_before(std::int64_t /*step*/) const {}
  virtual std::vector<PartStats> part_stats(std::int64_t /*step*/) const { return {}; }
  virtual std::vector<Warning> take_warnings() const { return {}; }
  virtual void stop() const {}
};

}  // namespace infeed
