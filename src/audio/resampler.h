#pragma once

#include "audio/kernels/polyphase.h"
#include "audio/samples.h"

namespace infeed::audio {

// A sinc under a Kaiser window, without delay. As soxr's "HQ", it keeps 91% of the band below half
// the lower rate, and stops all above that half. Any number of threads may share one.
class Resampler {
 public:
  Resampler(int from, int to);

  std::int64_t length_of(std::int64_t inputs) const;

  // The outputs from number `first` on.
  void resample(const Samples& inputs, std::int64_t first, std::span<float> out,
                Floats& scratch) const;

 private:
  PolyphaseFilter filter_;  // Without taps between equal rates.
};

}  // namespace infeed::audio
