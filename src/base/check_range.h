#pragma once

#include <array>
#include <string_view>

// They throw ConfigError, for NaN too.
namespace infeed {

void check_range(std::string_view argument, double value, double lowest, double highest);
void check_interval(std::string_view argument, const std::array<double, 2>& interval, double lowest,
                    double highest);

}  // namespace infeed
