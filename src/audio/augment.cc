#include "audio/augment.h"

#include <algorithm>
#include <cmath>

namespace infeed::audio {
namespace {

double amplitude_of(double decibels) { return std::pow(10, decibels / 20); }

// A frame in the middle moves, and the frames on both sides of it are stretched to follow.
void warp_time(int reach, Signal& features, Random& random, Floats& scratch) {
  const std::int64_t last = features.real - 1;
  if (reach == 0 || last < 2 * std::int64_t{reach} + 2) return;
  const std::int64_t from = reach + 1 + random.below(last - 2 * std::int64_t{reach} - 1);
  const std::int64_t to = from + random.between(-reach, reach);
  const std::span<float> all = scratch.reset(2 * features.real + 1);
  const std::span<float> places = all.first(features.real);
  const std::span<float> before = all.subspan(features.real);
  for (std::int64_t i = 0; i <= last; ++i) {
    places[i] = static_cast<float>(i < to ? static_cast<double>(i * from) / static_cast<double>(to)
                                          : static_cast<double>(from) +
                                                static_cast<double>((i - to) * (last - from)) /
                                                    static_cast<double>(last - to));
  }
  before.back() = 0;
  for (int bin = 0; bin < features.bins; ++bin) {
    const std::span<float> values = features.real_of(bin);
    std::ranges::copy(values, before.begin());
    for (std::int64_t i = 0; i <= last; ++i) {
      const std::int64_t left = std::min(static_cast<std::int64_t>(places[i]), last);
      values[i] =
          before[left] + (places[i] - static_cast<float>(left)) * (before[left + 1] - before[left]);
    }
  }
}

// Its first step and its width.
std::pair<std::int64_t, std::int64_t> draw_mask(std::int64_t bound, std::int64_t size,
                                                Random& random) {
  const double width = random.uniform(0, static_cast<double>(std::min(bound, size)));
  const double first = random.uniform(0, static_cast<double>(size) - width);
  return {static_cast<std::int64_t>(first), static_cast<std::int64_t>(width)};
}

float mean_of_real(Signal& features) {
  double sum = 0;
  for (int bin = 0; bin < features.bins; ++bin) sum += sum_of(features.real_of(bin));
  return static_cast<float>(sum / static_cast<double>(features.bins * features.real));
}

}  // namespace

void apply_gain(const Gain& gain, Signal& wave, Random& random) {
  const auto factor = static_cast<float>(amplitude_of(random.uniform(gain.db)));
  for (float& sample : wave.real_of(0)) sample *= factor;
  if (!gain.clamp) return;
  for (float& sample : wave.real_of(0)) sample = std::clamp(sample, -1.0F, 1.0F);
}

void add_noise(const Samples& noise, const Interval& snr, Signal& wave, Random& random,
               Floats& scratch) {
  const std::span<float> samples = wave.real_of(0);
  const std::span<float> stretch = scratch.reset(samples.size());
  std::int64_t first =
      random.below(noise.size() >= wave.real ? noise.size() - wave.real + 1 : noise.size());
  for (std::int64_t done = 0; done < wave.real; first = 0) {
    const std::int64_t count = std::min(noise.size() - first, wave.real - done);
    noise.read(first, stretch.subspan(std::exchange(done, done + count), count));
  }
  const double energy = sum_of_squares(stretch);
  const double ratio = amplitude_of(random.uniform(snr));
  if (energy < 1e-20) return;
  const auto factor = static_cast<float>(std::sqrt(sum_of_squares(samples) / energy) / ratio);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] += factor * stretch[i];
}

void spec_augment(const SpecAugment& augment, Signal& features, Random& random, Floats& scratch) {
  warp_time(augment.time_warp, features, random, scratch);
  const float value = augment.value ? static_cast<float>(*augment.value) : mean_of_real(features);
  for (int i = 0; i < augment.freq_masks; ++i) {
    const auto [first, width] = draw_mask(augment.freq_width, features.bins, random);
    for (std::int64_t bin = first; bin < first + width; ++bin)
      std::ranges::fill(features.real_of(static_cast<int>(bin)), value);
  }
  const auto share =
      static_cast<std::int64_t>(augment.time_share * static_cast<double>(features.real));
  for (int i = 0; i < augment.time_masks; ++i) {
    const auto [first, width] =
        draw_mask(std::min<std::int64_t>(augment.time_width, share), features.real, random);
    for (int bin = 0; bin < features.bins; ++bin)
      std::ranges::fill(features.real_of(bin).subspan(first, width), value);
  }
}

void normalize(const Normalize& moments, Signal& signal) {
  constexpr double kLeastVariance = 1e-7;  // As wav2vec2's extractor has it.
  const auto count = static_cast<double>(signal.real);
  const bool are_given = !moments.mean.empty();
  for (int bin = 0; bin < signal.bins; ++bin) {
    const std::span<float> real = signal.real_of(bin);
    const auto mean = static_cast<float>(are_given ? moments.mean[bin % moments.mean.size()]
                                                   : sum_of(real) / count);
    const auto factor = static_cast<float>(
        1 / (are_given ? moments.std[bin % moments.std.size()]
                       : std::sqrt(sum_of_squares(real, mean) / count + kLeastVariance)));
    for (float& value : real) value = (value - mean) * factor;
    std::ranges::fill(signal.stored_of(bin).subspan(signal.real), 0);
  }
}

}  // namespace infeed::audio
