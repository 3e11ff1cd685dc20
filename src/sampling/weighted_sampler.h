#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sampling/record_sampler.h"

namespace infeed {

// Draws each record with a probability in proportion to its weight, with replacement.
class WeightedSampler final : public RecordSampler {
 public:
  // Throws ConfigError for weights that are no distribution over the records.
  WeightedSampler(const Options& options, std::span<const double> weights);

  SampledIndex at(const RowPosition& position) const override;
  bool keeps_records_to_ranks() const override { return false; }

 private:
  std::int64_t any_record(const RowPosition& position, std::uint64_t key) const override;
  bool may_draw(std::int64_t record) const override;

  std::vector<std::uint64_t> running_totals_;  // Whole numbers, so that no rounding builds up.
};

}  // namespace infeed
