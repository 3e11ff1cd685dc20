#include "sampling/lanes.h"

#include "base/random.h"
#include "sampling/permutation.h"

namespace infeed {

std::int64_t Lanes::record(std::int64_t lane, std::int64_t pass, std::int64_t index) const {
  if (!shuffle) return index % records;
  const std::int64_t members = size(lane);
  return member(lane,
                permute(index % members, members, make_key(Purpose::kShuffle, seed, pass, lane)));
}

std::int64_t Lanes::member(std::int64_t lane, std::int64_t index) const {
  if (!shuffle) return index;
  return permute(index * count + lane, records, make_key(Purpose::kAssignLanes, seed));
}

std::int64_t default_lanes(std::int64_t records, std::int64_t global_batch_size) {
  std::int64_t lanes = 256;
  while (lanes > 1 && (global_batch_size % lanes != 0 || global_batch_size / lanes < 8 ||
                       records / lanes < 1024)) {
    lanes /= 2;
  }
  return lanes;
}

}  // namespace infeed
