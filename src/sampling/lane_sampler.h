#pragma once

#include "sampling/lanes.h"
#include "sampling/record_sampler.h"

namespace infeed {

// Every record once a pass. Each lane fills its own run of rows in every batch. A host holds a few
// such runs, so it meets the same records every pass and has to stage only those.
class LaneSampler : public RecordSampler {
 public:
  explicit LaneSampler(const Options& options);

  SampledIndex at(const RowPosition& position) const override;
  bool keeps_records_to_ranks() const final { return true; }

 protected:
  std::int64_t valid_row(std::int64_t index) const override;
  std::int64_t any_record(const RowPosition& position, std::uint64_t key) const final;
  std::uint64_t key_of(const RowPosition& position, std::int64_t record) const override;

  Lanes lanes_;

 private:
  std::int64_t rows_per_lane_;
};

}  // namespace infeed
