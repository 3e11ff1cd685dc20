#include "image/gaussian.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "image/kernels/blur.h"

namespace infeed::image {
namespace {

using Taps = std::array<std::int16_t, kLongestKernel / 2 + 1>;

// From the weight at each distance, without the outer ones that round to nothing.
template <class Weigh>
HalfFilter make_filter(int radius, Weigh weigh, Taps& weights) {
  std::array<double, Taps().size()> running;
  running[0] = weigh(0) / 2;
  for (int i = 1; i <= radius; ++i) running[i] = running[i - 1] + weigh(i);
  std::size_t count = 0;
  for (long so_far = 0; so_far < 1 << 14; ++count) {
    const long rounded = std::lrint(running[count] / running[radius] * (1 << 14));
    weights[count] = static_cast<std::int16_t>(rounded - std::exchange(so_far, rounded));
  }
  return {weights.data(), count};
}

template <class Weigh>
void blur_with(Picture& picture, Size kernel, PaddingMode edges, Weigh weigh) {
  Taps across;
  Taps down;
  picture.redraw([&](StagedImage from, Canvas& to) {
    to.reset(from.header().size(), from.header().plane_count());
    blur(from, make_filter(kernel.width / 2, weigh, across),
         make_filter(kernel.height / 2, weigh, down), edges, picture.scratch().shorts, to);
  });
}

}  // namespace

void gaussian_blur(Picture& picture, Size kernel, double sigma) {
  blur_with(picture, kernel, PaddingMode::kReflect,
            [&](int i) { return std::exp(-i * i / (2 * sigma * sigma)); });
}

// The boxes have fractional ends, by Gwosdek and others (2011).
void box_blur_thrice(Picture& picture, double sigma) {
  const double variance = sigma * sigma / 3;
  const double whole = std::floor((std::sqrt(12 * variance + 1) - 1) / 2);
  const double end = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) /
                     (6 * (variance - (whole + 1) * (whole + 1)));
  const auto box = [&](int i) { return std::clamp(whole + end + 1 - std::abs(i), 0.0, 1.0); };
  const int reach = static_cast<int>(whole) + 1;
  const auto thrice = [&](int i) {
    double sum = 0;
    for (int j = -reach; j <= reach; ++j) {
      for (int k = -reach; k <= reach; ++k) sum += box(j) * box(k) * box(i - j - k);
    }
    return sum;
  };
  const int side = std::min(6 * reach + 1, kLongestKernel);
  blur_with(picture, {side, side}, PaddingMode::kEdge, thrice);
}

}  // namespace infeed::image
