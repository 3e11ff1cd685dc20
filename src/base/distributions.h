#pragma once

#include <span>

#include "base/random.h"

namespace infeed {

// Equally likely values of the standard normal distribution, in order.
inline constexpr std::size_t kNoiseValues = 4096;
std::span<const float, kNoiseValues> noise_values();

// With those, many at a time.
void fill_with_noise(std::span<float> values, Random& random);

double standard_normal(Random& random);

// Of an interval of positive numbers, with a uniform logarithm.
double log_uniform(const std::array<double, 2>& interval, Random& random);

// From Beta(alpha, alpha).
double symmetric_beta(double alpha, Random& random);

// From Dirichlet(alpha, ..., alpha).
void fill_with_shares(std::span<double> shares, double alpha, Random& random);

// An index, as likely as its weight. Their sum is positive.
std::size_t weighted_choice(std::span<const double> weights, Random& random);

}  // namespace infeed
