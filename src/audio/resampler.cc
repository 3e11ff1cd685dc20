#include "audio/resampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/arithmetic.h"

namespace infeed::audio {
namespace {

constexpr double kPassband = 0.913;
constexpr double kAttenuation = 105;  // In decibels.

double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > sum * 1e-12; ++k) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

}  // namespace

// The length and the shape are by Kaiser's formulas.
Resampler::Resampler(int from, int to) {
  using std::numbers::pi;
  constexpr std::int64_t kMostWeights = 1 << 18;
  constexpr double kPhasesToInterpolate = 1024;  // Their error is below -115 dB.
  filter_.up = to / std::gcd(from, to);
  filter_.down = from / std::gcd(from, to);
  if (from == to) return;
  const double band = std::min(1.0, 1.0 * to / from);  // Of half the input's rate.
  const double length = (kAttenuation - 7.95) / (2.285 * pi * (1 - kPassband) * band);
  const std::int64_t taps = filter_.taps = round_up<std::int64_t>(std::llround(length), 8);
  filter_.phases =
      filter_.up * taps <= kMostWeights
          ? filter_.up
          : std::min<std::int64_t>(filter_.up, std::llround(kPhasesToInterpolate * band) + 1);
  const double cutoff = band * (1 + kPassband) / 2;
  const double beta = 0.1102 * (kAttenuation - 8.7);
  const double gain = cutoff / bessel_i0(beta);
  const double reach = static_cast<double>(taps) / 2;
  for (std::int64_t i = 0; float& weight : filter_.weights.reset((filter_.phases + 1) * taps)) {
    const std::int64_t phase = i / taps;
    const double time = static_cast<double>(i++ % taps) + 1 - reach -
                        static_cast<double>(phase) / static_cast<double>(filter_.phases);
    const double angle = pi * cutoff * time;
    const double window =
        bessel_i0(beta * std::sqrt(std::max(1 - time * time / (reach * reach), 0.0)));
    weight = static_cast<float>(gain * window * (angle == 0 ? 1 : std::sin(angle) / angle));
  }
}

std::int64_t Resampler::length_of(std::int64_t inputs) const {
  return divide_up(inputs * filter_.up, filter_.down);
}

void Resampler::resample(const Samples& inputs, std::int64_t first, std::span<float> out,
                         Floats& scratch) const {
  constexpr std::int64_t kBlock = 1024;
  if (filter_.taps == 0) return inputs.read(first, out);
  for (std::int64_t done = 0; done < std::ssize(out); done += kBlock) {
    const std::int64_t count = std::min(kBlock, std::ssize(out) - done);
    const std::int64_t position = (first + done) * filter_.down;
    const std::span<float> block =
        scratch.reset((count + 4) * filter_.down / filter_.up + filter_.taps + 2);
    inputs.read(position / filter_.up + 1 - filter_.taps / 2, block);
    apply_filter(filter_, block.data(), position % filter_.up, out.subspan(done, count));
  }
}

}  // namespace infeed::audio
