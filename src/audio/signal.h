#pragma once

#include <cstdint>
#include <span>

#include "audio/samples.h"

namespace infeed::audio {

// A row on its way through a chain: a wave, which has one bin, or a spectrogram. Of its padding it
// keeps only the steps that differ, and the last of them stands for all the rest.
struct Signal {
  // The values hold anything afterwards. Each bin's are followed by room for whole vectors.
  void reset(int given_bins, std::int64_t given_stored) {
    bins = given_bins;
    stored = given_stored;
    stride = (stored + 47) / 32 * 32 + 16;  // A power of two would put all bins in one cache set.
    values.reset(bins * stride);
  }

  std::span<float> stored_of(int bin) {
    return {values.data() + bin * stride, static_cast<std::size_t>(stored)};
  }
  std::span<float> real_of(int bin) { return stored_of(bin).first(real); }

  int bins = 1;
  std::int64_t real = 0;    // Samples or frames. It is at least 1,
  std::int64_t stored = 0;  // and this is more, unless it is all of
  std::int64_t width = 0;   // the row's.
  std::int64_t stride = 0;
  Floats values;
};

}  // namespace infeed::audio
