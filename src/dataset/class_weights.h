#pragma once

#include <string_view>
#include <vector>

#include "dataset/table.h"

namespace infeed {

// A weight for each record, such that each class in the column weighs the same. A record with no
// readable label gets the mean weight, so that a step reports it. Throws ConfigError.
std::vector<double> balanced_weights(const Table& table, std::string_view column);

}  // namespace infeed
