#pragma once

#include <cstdint>
#include <vector>

#include "base/random.h"

// Each gives the fold of every record. The strata, and the groups, hold each record once.
namespace infeed {

using RecordSets = std::vector<std::vector<std::int64_t>>;

// The folds differ by at most one record, in all and in each stratum.
std::vector<int> deal_records(RecordSets strata, int folds, Random& random);

// A group stays whole, and no fold is empty.
std::vector<int> deal_groups(RecordSets groups, const RecordSets& strata, int folds,
                             Random& random);

}  // namespace infeed
