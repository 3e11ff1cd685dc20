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

// Version 2 adds weights, repeats and steps_per_epoch, and version 3 the parts of a stream or a
// blend. A state has the lowest version that holds it.
inline constexpr int kNewestStateVersion = 3;

// Throws ConfigError for a state that is too new.
void check_version(const LoaderState& saved);

// Throws ConfigError, showing both sides, unless the two are of one sequence of steps.
void check_same_sequence(const LoaderState& saved, const LoaderState& own);

// For a sequence whose state is only its step. Both throw ConfigError.
LoaderState state_at(LoaderState sequence, std::int64_t step);
std::int64_t restored_step(const LoaderState& saved, const LoaderState& own);

}  // namespace infeed
