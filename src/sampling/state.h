#pragma once

#include <cstdint>
#include <string_view>

#include "infeed/loader.h"

namespace infeed {

// Far enough from overflow for any arithmetic on steps.
inline constexpr std::int64_t kLastStep = std::int64_t{1} << 62;

// Throws ConfigError unless `step` is from 0 to `last`.
void check_step(std::string_view name, std::int64_t step, std::int64_t last = kLastStep);

std::string_view name_of(Last last);

// Version 2 adds weights, repeats and steps_per_epoch. A state without them stays at version 1.
inline constexpr int kNewestStateVersion = 2;

// Throws ConfigError, showing both sides, unless the two are of one sequence of steps.
void check_same_sequence(const LoaderState& saved, const LoaderState& own);

}  // namespace infeed
