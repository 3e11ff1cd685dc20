#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"

namespace infeed::audio {

// Each output lies `down / up` inputs after the one before it.
struct PolyphaseFilter {
  std::int64_t up = 1;
  std::int64_t down = 1;
  std::int64_t taps = 0;    // A multiple of 8.
  std::int64_t phases = 0;  // Between two inputs. With fewer than `up`, it interpolates.
  Buffer<float> weights;    // For each phase, and for one more.
};

// The first output is at `fraction / up` past the first of its taps' inputs. It reads the inputs of
// three more outputs than it writes.
void apply_filter(const PolyphaseFilter& filter, const float* inputs, std::int64_t fraction,
                  std::span<float> out);

}  // namespace infeed::audio
