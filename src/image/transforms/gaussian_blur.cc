#include <cmath>

#include "base/fail.h"
#include "image/kernels/blur.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

constexpr int kLongestKernel = 511;  // Beyond it, the roundings of the products would show.

using Taps = std::array<std::int16_t, kLongestKernel / 2 + 1>;

// Without the outer weights that round to nothing.
HalfFilter make_filter(int length, double sigma, Taps& weights) {
  const int radius = length / 2;
  std::array<double, Taps().size()> running;
  running[0] = 0.5;
  for (int i = 1; i <= radius; ++i)
    running[i] = running[i - 1] + std::exp(-i * i / (2 * sigma * sigma));
  std::size_t count = 0;
  for (long so_far = 0; so_far < 1 << 14; ++count) {
    const long rounded = std::lrint(running[count] / running[radius] * (1 << 14));
    weights[count] = static_cast<std::int16_t>(rounded - std::exchange(so_far, rounded));
  }
  return {weights.data(), count};
}

void blur_picture(const transforms::GaussianBlur& gaussian, Picture& picture, Random& random) {
  const double sigma = random.uniform(gaussian.sigma);
  Taps across;
  Taps down;
  picture.redraw([&](StagedImage from, Canvas& to) {
    to.reset(from.header().size(), from.header().plane_count());
    blur(from, make_filter(gaussian.kernel_size.width, sigma, across),
         make_filter(gaussian.kernel_size.height, sigma, down), picture.scratch().shorts, to);
  });
}

}  // namespace

Step make_step(const transforms::GaussianBlur& gaussian, ImageSpec& spec) {
  spec.check_movable("GaussianBlur");
  check_interval("GaussianBlur's sigma", gaussian.sigma, kTiny, kHuge);
  for (const int length : {gaussian.kernel_size.width, gaussian.kernel_size.height}) {
    check_range("GaussianBlur's kernel_size", length, 1, kLongestKernel);
    if (length % 2 == 0)
      fail<ConfigError>("GaussianBlur's kernel_size must be odd, not {}.", length);
  }
  return std::bind_front(blur_picture, gaussian);
}

}  // namespace infeed::image
