#pragma once

#include <cstdint>

#include "sampling/batch_plan.h"

namespace infeed {

// Virtual shards. The seed divides the records once into lanes, whose sizes differ by at most one,
// and each lane is shuffled anew for every pass. Stored states resume by these answers, so they
// must never change.
struct Lanes {
  std::int64_t records;
  std::int64_t count = 1;  // At most `records`, and 1 unless shuffled.
  bool shuffle = false;
  std::uint64_t seed = 0;

  std::int64_t size(std::int64_t lane) const {
    return records / count + (lane < records % count ? 1 : 0);
  }

  // The lane's `index`-th record in a pass. Past its end, the lane starts again.
  std::int64_t record(std::int64_t lane, std::int64_t pass, std::int64_t index) const;

  // The same, of the lane before it is shuffled.
  std::int64_t member(std::int64_t lane, std::int64_t index) const;
};

// The largest power of two, up to 256, that divides the batch and leaves each lane 8 rows of it
// and 1,024 records.
std::int64_t default_lanes(std::int64_t records, std::int64_t global_batch_size);

}  // namespace infeed
