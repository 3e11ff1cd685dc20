#include "sampling/lane_sampler.h"

#include "base/random.h"

namespace infeed {

LaneSampler::LaneSampler(const Options& options)
    : RecordSampler(options, options.sequence.records),
      lanes_{sequence_.records, sequence_.lanes, sequence_.shuffle, sequence_.seed},
      rows_per_lane_(sequence_.global_batch_size / lanes_.count) {}

SampledIndex LaneSampler::at(const RowPosition& position) const {
  const std::int64_t lane = position.row / rows_per_lane_;
  const std::int64_t index = position.batch * rows_per_lane_ + position.row % rows_per_lane_;
  const std::int64_t record = lanes_.record(lane, position.pass, index);
  return {record, LaneSampler::key_of(position, record), index < lanes_.size(lane)};
}

std::int64_t LaneSampler::valid_row(std::int64_t index) const {
  const std::int64_t rows = rows_per_lane_;
  const std::int64_t left =
      lanes_.records / lanes_.count % rows;  // The longer lanes have one more.
  const std::int64_t longer_lanes = lanes_.records % lanes_.count;
  if (index < longer_lanes * (left + 1)) return index / (left + 1) * rows + index % (left + 1);
  index -= longer_lanes * (left + 1);
  return (longer_lanes + index / left) * rows + index % left;
}

std::int64_t LaneSampler::any_record(const RowPosition& position, std::uint64_t key) const {
  const std::int64_t lane = position.row / rows_per_lane_;
  return lanes_.member(lane, Random(key).below(lanes_.size(lane)));
}

// A record comes once a pass, so its augmentation need not depend on the batch size.
std::uint64_t LaneSampler::key_of(const RowPosition& position, std::int64_t record) const {
  return make_key(Purpose::kSample, sequence_.seed, position.pass, record);
}

}  // namespace infeed
