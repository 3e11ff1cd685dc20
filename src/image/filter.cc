#include "image/filter.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/arithmetic.h"

namespace infeed::image {
namespace {

constexpr int kOne = 1 << kWeightBits;

constexpr std::uint32_t paired(int weight) {
  const std::uint32_t half = static_cast<std::uint16_t>(weight);
  return half | half << 16;
}

// max(x, 0), in the one form that compilers vectorize without leave to reorder floats.
float positive_part(float x) { return (x + std::abs(x)) * 0.5F; }

struct Triangle {
  float operator()(float x) const { return positive_part(1 - std::abs(x)); }
};

// Keys' cubic with a = -0.5, as in Pillow, written as a sum of truncated powers.
struct Cubic {
  float operator()(float x) const {
    const float outer = positive_part(2 - std::abs(x));
    const float inner = positive_part(1 - std::abs(x));
    return 0.5F * outer * outer * (outer - 1) + inner * inner * (1 - 2 * inner);
  }
};

struct Lanczos {
  float operator()(float x) const {
    if (std::abs(x) >= lobes) return 0;
    const double angle = std::numbers::pi * x;
    return x == 0 ? 1
                  : static_cast<float>(lobes * std::sin(angle) * std::sin(angle / lobes) /
                                       (angle * angle));
  }

  float lobes;
};

void shape(Filter& filter, int count, int taps) {
  filter.count = count;
  filter.padded = round_up(count, kOutputsPerTile);
  filter.taps = taps;
  filter.starts.resize(filter.padded);
  filter.weight_pairs.resize(static_cast<std::size_t>(taps) * filter.padded);
}

// Padding reads what the last output reads, with weights that nobody looks at.
void finish(Filter& filter) {
  const int last_start = filter.starts[filter.count - 1];
  std::fill(filter.starts.begin() + filter.count, filter.starts.end(), last_start);
  filter.begin = filter.starts.front();
  filter.end = last_start + filter.taps;
}

void plan_nearest(const Axis& axis, Filter& filter) {
  shape(filter, axis.count, 1);
  std::fill(filter.weight_pairs.begin(), filter.weight_pairs.end(), paired(kOne));
  // Pillow adds the step up rather than multiply by it, which decides the ties.
  const double step = static_cast<double>(axis.length) / axis.resized;
  double position = step / 2;
  for (int i = 0; i < axis.first; ++i) position += step;
  for (int i = 0; i < axis.count; ++i, position += step) {
    filter.starts[i] = axis.begin + std::min(static_cast<int>(position), axis.length - 1);
  }
}

// As OpenCV has it, whose last bit decides the ties.
double opencv_step(const Axis& axis) {
  return 1 / (static_cast<double>(axis.resized) / axis.length);
}

void plan_floor(const Axis& axis, Filter& filter) {
  plan_nearest(axis, filter);
  const double step = opencv_step(axis);
  for (int i = 0; i < axis.count; ++i)
    filter.starts[i] =
        axis.begin + std::min(static_cast<int>((axis.first + i) * step), axis.length - 1);
}

}  // namespace

double keys_cubic(double x, double a) {
  x = std::abs(x);
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

// Every loop runs along the outputs, so that the compiler vectorizes it.
template <class Kernel>
void FilterPlanner::plan_convolution(const Axis& axis, Kernel kernel, double support,
                                     Filter& filter) {
  const double step = static_cast<double>(axis.length) / axis.resized;
  const double stretch = std::max(step, 1.0);
  const double reach = support * stretch;
  const int taps = std::min(static_cast<int>(std::ceil(2 * reach)), axis.length);
  const int count = axis.count;
  shape(filter, count, taps);

  floats_.assign(static_cast<std::size_t>(taps + 2) * count, 0);
  float* distances = floats_.data();  // From each output's centre to its first tap.
  float* totals = distances + count;
  float* running = totals + count;  // [tap][output]: the sum of the weights up to that tap.

  const int first = axis.first;
  const int begin = axis.begin;
  const int last_start = axis.length - taps;
  std::int32_t* starts = filter.starts.data();
  for (int i = 0; i < count; ++i) {
    const double centre = (first + i + 0.5) * step;
    const int start = std::clamp(static_cast<int>(centre - reach + 0.5), 0, last_start);
    starts[i] = begin + start;
    distances[i] = static_cast<float>(start + 0.5 - centre);
  }
  const auto shrink = static_cast<float>(1 / stretch);
  for (int tap = 0; tap < taps; ++tap) {
    float* sums = running + static_cast<std::size_t>(tap) * count;
    for (int i = 0; i < count; ++i) {
      sums[i] = totals[i] += kernel((distances[i] + static_cast<float>(tap)) * shrink);
    }
  }
  for (int i = 0; i < count; ++i) totals[i] = kOne / totals[i];

  // Rounding the running sums, not the weights, leaves no error to build up.
  sums_.assign(count, 0);
  std::int32_t* previous = sums_.data();
  for (int tap = 0; tap < taps; ++tap) {
    const float* sums = running + static_cast<std::size_t>(tap) * count;
    std::uint32_t* pairs = &filter.weight_pairs[static_cast<std::size_t>(tap) * filter.padded];
    for (int i = 0; i < count; ++i) {
      const int rounded = static_cast<int>(sums[i] * totals[i] + (kOne + 0.5F)) - kOne;
      pairs[i] = paired(rounded - std::exchange(previous[i], rounded));
    }
  }
}

// `weigh(output, weights)` gives the first of the `reach` inputs that it has weighed. Those past an
// edge stand for the pixel at that edge.
template <class Weigh>
void FilterPlanner::plan_with_edges(const Axis& axis, int reach, Weigh weigh, Filter& filter) {
  const int taps = std::min(reach, axis.length);
  shape(filter, axis.count, taps);
  floats_.resize(reach + taps);
  const std::span<float> weights = std::span(floats_).first(reach);
  const std::span<float> folded = std::span(floats_).last(taps);
  for (int i = 0; i < axis.count; ++i) {
    const int lowest = weigh(axis.first + i, weights);
    const int start = std::clamp(lowest, 0, axis.length - taps);
    filter.starts[i] = axis.begin + start;
    std::ranges::fill(folded, 0);
    float total = 0;
    for (int tap = 0; tap < reach; ++tap) {
      folded[std::clamp(lowest + tap, 0, axis.length - 1) - start] += weights[tap];
      total += weights[tap];
    }
    float sum = 0;
    for (int tap = 0, previous = 0; tap < taps; ++tap) {
      sum += folded[tap];
      const int rounded = static_cast<int>(sum * (kOne / total) + (kOne + 0.5F)) - kOne;
      filter.weight_pairs[tap * filter.padded + i] =
          paired(rounded - std::exchange(previous, rounded));
    }
  }
}

void FilterPlanner::plan_unstretched(const Axis& axis, Resampling resampling, Filter& filter) {
  const double step = opencv_step(axis);
  const auto centred = [&](int reach, auto kernel) {
    const auto weigh = [&](int output, std::span<float> weights) {
      const double centre = (output + 0.5) * step - 0.5;
      const int lowest = static_cast<int>(centre + 1) - reach / 2;
      for (int tap = 0; tap < reach; ++tap)
        weights[tap] = static_cast<float>(kernel(static_cast<float>(lowest + tap - centre)));
      return lowest;
    };
    plan_with_edges(axis, reach, weigh, filter);
    filter.overshoots = reach > 2;
  };
  const auto cover = [&](int output, std::span<float> weights) {
    const double from = output * step;
    const int lowest = static_cast<int>(from);
    for (int pixel = lowest; float& weight : weights) {
      weight = static_cast<float>(
          std::max(std::min(pixel + 1.0, from + step) - std::max<double>(pixel, from), 0.0));
      ++pixel;
    }
    return lowest;
  };
  const auto cover_two = [&](int output, std::span<float> weights) {
    const int lowest = static_cast<int>(output * step);
    const auto over =
        static_cast<float>(output + 1 - (lowest + 1) * (1.0 * axis.resized / axis.length));
    weights[1] = over > 0 ? over - std::floor(over) : 0;
    weights[0] = 1 - weights[1];
    return lowest;
  };
  if (resampling.style == Resampling::Style::kArea)
    return plan_with_edges(axis, static_cast<int>(std::ceil(step)) + 1, cover, filter);
  if (resampling.style == Resampling::Style::kAreaOfTwo)
    return plan_with_edges(axis, 2, cover_two, filter);
  switch (resampling.interpolation) {
    case Interpolation::kNearest: return plan_floor(axis, filter);
    case Interpolation::kBilinear: return centred(2, Triangle());
    case Interpolation::kBicubic: return centred(4, [](float x) { return keys_cubic(x, -0.75); });
    case Interpolation::kLanczos: return centred(8, Lanczos{4});
  }
}

void FilterPlanner::plan(const Axis& axis, Resampling resampling, Filter& filter) {
  filter.overshoots = false;
  if (!axis.resizes() || (resampling.is_nearest() && !resampling.is_opencv())) {
    plan_nearest(axis, filter);
  } else if (resampling.style != Resampling::Style::kAntialiased) {
    plan_unstretched(axis, resampling, filter);
  } else if (resampling.interpolation == Interpolation::kBilinear) {
    plan_convolution(axis, Triangle(), 1, filter);
  } else {
    resampling.interpolation == Interpolation::kBicubic
        ? plan_convolution(axis, Cubic(), 2, filter)
        : plan_convolution(axis, Lanczos{3}, 3, filter);
    filter.overshoots = true;
  }
  finish(filter);
}

void FilterPlanner::fold_upsampling(const Filter& full, int step, bool smooth, int samples,
                                    Filter& filter) {
  const int spanned = smooth ? full.taps / 2 + 2 : (full.taps + step - 2) / step + 1;
  const int taps = std::min(spanned, samples);
  shape(filter, full.count, taps);
  filter.overshoots = full.overshoots;

  // In quarters of a weight: a smooth pixel is 3/4 its own sample and 1/4 the next nearest.
  sums_.assign(static_cast<std::size_t>(taps) * full.count, 0);
  for (int i = 0; i < full.count; ++i) {
    const int lowest = smooth ? (full.starts[i] - 1) >> 1 : full.starts[i] / step;
    filter.starts[i] = std::clamp(lowest, 0, samples - taps);
  }
  for (int tap = 0; tap < full.taps; ++tap) {
    for (int i = 0; i < full.count; ++i) {
      const int pixel = full.starts[i] + tap;
      const int own = smooth ? pixel >> 1 : pixel / step;
      const int next = smooth ? std::clamp(own + (pixel & 1) * 2 - 1, 0, samples - 1) : own;
      const int origin = i * taps - filter.starts[i];
      sums_[origin + own] += 3 * full.weight(tap, i);
      sums_[origin + next] += full.weight(tap, i);
    }
  }
  for (int i = 0; i < full.count; ++i) {
    for (int tap = 0, sum = 2, previous = 0; tap < taps; ++tap) {
      sum += sums_[i * taps + tap];
      filter.weight_pairs[tap * filter.padded + i] =
          paired((sum >> 2) - std::exchange(previous, sum >> 2));
    }
  }
  finish(filter);
}

void flip(Filter& filter) {
  std::reverse(filter.starts.begin(), filter.starts.begin() + filter.count);
  for (int tap = 0; tap < filter.taps; ++tap) {
    std::uint32_t* pairs = &filter.weight_pairs[static_cast<std::size_t>(tap) * filter.padded];
    std::reverse(pairs, pairs + filter.count);
  }
}

}  // namespace infeed::image
