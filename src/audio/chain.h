#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "audio/resampler.h"
#include "audio/spectrogram.h"
#include "base/random.h"

namespace infeed::audio {

// Which part of a clip a row has, and at which speed.
struct Selection {
  double speed = 1;
  double start_seconds = 0;  // At that speed.
  bool is_cut = false;
};

// An Audio field's transforms, checked and planned once. Any number of threads may share one.
class Chain {
 public:
  struct Scratch {
    Signal wave;
    Signal features;
    Floats floats;
    Spectrogram::Scratch spectrogram;
  };

  // A random clip for the AddNoise of that number. It lasts until the next call.
  using Noise = std::function<Samples(std::size_t number, Random& random)>;

  // With a leader, it has that one's speeds. Throws ConfigError for arguments that cannot work.
  explicit Chain(const Audio& field, const Chain* leader = nullptr);

  int rate() const { return rate_; }
  std::int64_t samples() const { return samples_; }
  std::int64_t samples_in(std::optional<double> bucket_seconds) const;
  const std::optional<Spectrogram>& spectrogram() const { return spectrogram_; }

  // Samples or frames. Throws ConfigError if that is too short for a frame.
  std::int64_t steps_of(std::int64_t samples) const;

  std::int64_t length_at(const Samples& clip, double speed) const {
    return resampler_at(speed).length_of(clip.size());
  }

  // That a clip may need, if it is slowed.
  std::int64_t longest_of(std::int64_t samples) const;

  // For a row of `width` samples.
  Selection choose(const Samples& clip, std::int64_t width, Random& random) const;

  Signal& apply(const Samples& clip, const Selection& selection, std::int64_t width,
                const Noise& noise, Random& random, Scratch& scratch) const;

 private:
  struct Speed {
    double factor;
    Resampler resampler;
  };

  const Resampler& resampler_at(double speed) const;
  void set_speeds(std::span<const double> factors);
  void check(const Transform& transform);

  int rate_;
  std::int64_t samples_;
  bool crops_at_random_;
  std::vector<Transform> transforms_;
  std::optional<Spectrogram> spectrogram_;
  std::vector<Speed> speeds_;  // To draw from, and last the clip's own.
};

}  // namespace infeed::audio
