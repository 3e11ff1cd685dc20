#include "base/distributions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace infeed {
namespace {

constexpr int kQuantileBits = 12;
using Quantiles = std::array<float, kNoiseValues>;
static_assert(kNoiseValues == 1 << kQuantileBits);

// By Newton's method, each from the one before.
Quantiles normal_quantiles() {
  Quantiles quantiles{};
  double x = -3.5;
  for (std::size_t i = 0; i < quantiles.size(); ++i) {
    const double wanted = (static_cast<double>(i) + 0.5) / quantiles.size();
    for (int round = 0; round < 8; ++round) {
      const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
      x -= (std::erfc(-x / std::numbers::sqrt2) / 2 - wanted) / density;
    }
    quantiles[i] = static_cast<float>(x);
  }
  return quantiles;
}

double log_of_uniform(Random& random) { return std::log(1 - random.uniform()); }

// By Marsaglia and Tsang (2000), for a shape one higher and then lowered. It gives the logarithm,
// since a small shape's values underflow.
double log_gamma_variate(double shape, Random& random) {
  const double d = shape + 2.0 / 3;
  while (true) {
    const double x = standard_normal(random);
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && log_of_uniform(random) < x * x / 2 + d - d * v + d * std::log(v))
      return std::log(d * v) + log_of_uniform(random) / shape;
  }
}

}  // namespace

double log_uniform(const std::array<double, 2>& interval, Random& random) {
  return std::exp(random.uniform(std::log(interval[0]), std::log(interval[1])));
}

// By Box and Muller.
double standard_normal(Random& random) {
  const double radius = std::sqrt(-2 * log_of_uniform(random));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

std::span<const float, kNoiseValues> noise_values() {
  static const Quantiles kQuantiles = normal_quantiles();
  return kQuantiles;
}

void fill_with_noise(std::span<float> values, Random& random) {
  const std::span<const float> quantiles = noise_values();
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < values.size(); ++i, bits >>= kQuantileBits) {
    if (i % 4 == 0) bits = random.bits();
    values[i] = quantiles[bits % kNoiseValues];
  }
}

double symmetric_beta(double alpha, Random& random) {
  const double own = log_gamma_variate(alpha, random);
  return 1 / (1 + std::exp(log_gamma_variate(alpha, random) - own));
}

void fill_with_shares(std::span<double> shares, double alpha, Random& random) {
  for (double& share : shares) share = log_gamma_variate(alpha, random);
  const double largest = std::ranges::max(shares);
  for (double& share : shares) share = std::exp(share - largest);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
}

std::size_t weighted_choice(std::span<const double> weights, Random& random) {
  double left = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < weights.size() && left >= 0; ++i) {
    if (weights[i] > 0) chosen = i;
    left -= weights[i];
  }
  return chosen;
}

}  // namespace infeed
