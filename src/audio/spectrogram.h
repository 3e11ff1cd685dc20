#pragma once

#include <cstdint>
#include <vector>

#include "audio/kernels/spectra.h"
#include "audio/signal.h"
#include "infeed/audio.h"

namespace infeed::audio {

// A LogMel that has been checked and planned. Any number of threads may share one.
class Spectrogram {
 public:
  struct Scratch {
    Floats padded;
    Floats kernel;
    Signal mels;
  };

  // Throws ConfigError.
  Spectrogram(const LogMel& options, int rate);

  int hop() const { return plan_.hop; }
  int bins() const { return options_.cepstra.value_or(static_cast<int>(plan_.filters.size())); }
  bool is_time_first() const { return options_.time_first; }
  bool is_logarithmic() const { return options_.log != Logarithm::kNone; }

  // Of a row of so many samples. Throws ConfigError if it is too short for a frame.
  std::int64_t frames_of(std::int64_t samples) const;

  void apply(Signal& wave, Signal& out, Scratch& scratch) const;

 private:
  std::int64_t count_frames(std::int64_t samples) const;
  void pad(Signal& wave, std::span<float> padded) const;
  void finish(Signal& mels) const;
  void take_cepstra(Signal& mels, Signal& out) const;

  LogMel options_;
  SpectrumPlan plan_;
  int first_sample_ = 0;  // Of the first frame's window.
  int span_ = 0;          // The samples that a row needs for its first frame.
  std::vector<float> cosines_;
};

// For the bins of an FFT. Throws ConfigError.
std::vector<MelFilter> mel_filters(const LogMel& options, int rate, int fft_size);

}  // namespace infeed::audio
