#include "base/check_range.h"

#include "base/fail.h"

namespace infeed {

void check_range(std::string_view argument, double value, double lowest, double highest) {
  const bool inside = value >= lowest && value <= highest;  // False for NaN too.
  if (!inside)
    fail<ConfigError>("{} must be from {} to {}, not {}.", argument, lowest, highest, value);
}

void check_interval(std::string_view argument, const std::array<double, 2>& interval, double lowest,
                    double highest) {
  const auto [low, high] = interval;
  const bool valid = lowest <= low && low <= high && high <= highest;
  if (!valid)
    fail<ConfigError>("{} must be (low, high) with {} <= low <= high <= {}, not ({}, {}).",
                      argument, lowest, highest, low, high);
}

}  // namespace infeed
