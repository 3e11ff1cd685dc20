#pragma once

#include "sampling/lane_sampler.h"

namespace infeed {

// Which of a global batch's draws is in a row, when each draw fills `repeats` rows and the last
// one fills what is left. Draws take turns in twos, as in a b a b a b c d c d c d, so that the rows
// that are mixed with each other differ and a draw stays near its own rank.
std::int64_t draw_in_row(std::int64_t row, std::int64_t global_batch_size, std::int64_t repeats);

// Repeated augmentation (Hoffer and others, 2020). A pass has as many rows as there are records,
// so it draws only a part of them: shuffled, a random part, and otherwise the next part in order.
class RepeatSampler final : public LaneSampler {
 public:
  explicit RepeatSampler(const Options& options);

  SampledIndex at(const RowPosition& position) const override;

 private:
  std::int64_t valid_row(std::int64_t index) const override { return index; }
  std::uint64_t key_of(const RowPosition& position, std::int64_t record) const override;
  std::int64_t record_in_order(const RowPosition& position, std::int64_t draw) const;
  std::int64_t record_from_lanes(const RowPosition& position, std::int64_t draw) const;

  std::int64_t draws_per_batch_;
};

}  // namespace infeed
