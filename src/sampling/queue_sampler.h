#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "base/per_process.h"
#include "sampling/sampler.h"

namespace infeed {

// Steps whose records a program chooses, as a torch sampler does. It never asks the program for
// more, so a loader reads ahead only as far as steps have been pushed.
class QueueSampler final : public Sampler {
 public:
  QueueSampler(std::int64_t records, std::int64_t batch_size)
      : records_(records), batch_size_(batch_size) {}

  // Gives the new step, whose rows take their keys from `key`. Throws std::out_of_range.
  std::int64_t push(std::vector<std::int64_t> records, std::uint64_t key);
  void forget(std::int64_t step);

  std::int64_t steps_per_epoch() const override;
  StepShape usual_shape() const override;
  std::optional<StepShape> shape(std::int64_t step) const override;
  void plan(std::int64_t step, std::int64_t begin, std::int64_t end,
            BatchPlan& plan) const override;
  std::optional<Piece> replacement(const RowPosition& /*position*/,
                                   std::int64_t /*attempt*/) const override {
    return std::nullopt;
  }
  bool keeps_records_to_ranks() const override { return false; }

  // The program's own sampler has the state, so these throw ConfigError.
  LoaderState state(std::int64_t step) const override;
  std::int64_t restore(const LoaderState& state, Missing missing) const override;

 private:
  struct Chosen {
    std::vector<std::int64_t> records;
    std::uint64_t key;
  };
  struct Queue {
    std::mutex mutex;  // Guards the two below.
    std::map<std::int64_t, Chosen> steps;
    std::int64_t next_step = 0;
  };

  std::int64_t records_;
  std::int64_t batch_size_;
  PerProcess<Queue> queue_;
};

}  // namespace infeed
