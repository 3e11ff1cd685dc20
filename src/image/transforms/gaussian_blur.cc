#include <algorithm>

#include "base/fail.h"
#include "image/gaussian.h"
#include "image/transforms/foreign.h"
#include "image/transforms/step.h"

namespace infeed::image {

Step make_step(const transforms::GaussianBlur& gaussian, ImageSpec& spec) {
  spec.check_movable("GaussianBlur");
  check_interval("GaussianBlur's sigma", gaussian.sigma, kTiny, kHuge);
  for (const int length : {gaussian.kernel_size.width, gaussian.kernel_size.height}) {
    check_range("GaussianBlur's kernel_size", length, 1, kLongestKernel);
    if (length % 2 == 0)
      fail<ConfigError>("GaussianBlur's kernel_size must be odd, not {}.", length);
  }
  return [gaussian](Picture& picture, Random& random) {
    gaussian_blur(picture, gaussian.kernel_size, random.uniform(gaussian.sigma));
  };
}

Step make_step(const transforms::OpenCvBlur& gaussian, ImageSpec& spec) {
  spec.check_movable("GaussianBlur");
  check_interval("GaussianBlur's sigma_limit", gaussian.sigma, 0, 72);
  check_interval("GaussianBlur's blur_limit", gaussian.kernel_size, 0, kLongestKernel);
  return [gaussian](Picture& picture, Random& random) {
    const double sigma = std::max(random.uniform(gaussian.sigma), kTiny);
    const int drawn = random.between(static_cast<int>(gaussian.kernel_size[0]),
                                     static_cast<int>(gaussian.kernel_size[1]));
    const int side = (drawn == 0 ? 2 * static_cast<int>(sigma * 3.5) : drawn) | 1;
    gaussian_blur(picture, {side, side}, sigma);
  };
}

}  // namespace infeed::image
