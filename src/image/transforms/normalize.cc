#include <fmt/ranges.h>

#include <cmath>

#include "base/fail.h"
#include "image/transforms/step.h"

namespace infeed::image {

Step make_step(const transforms::Normalize& normalize, ImageSpec& spec) {
  spec.check_channels("Normalize", normalize.mean);
  spec.check_channels("Normalize", normalize.std);
  std::array<double, 3> means{};
  std::array<double, 3> deviations{1, 1, 1};
  for (int i = 0; i < spec.channels(); ++i) {
    const double mean = means[i] = normalize.mean[i % normalize.mean.size()];
    const double deviation = deviations[i] = normalize.std[i % normalize.std.size()];
    if (!std::isfinite(mean) || !std::isfinite(deviation) || deviation == 0) {
      fail<ConfigError>("Normalize needs a finite mean and a std that is not zero, not {} and {}.",
                        mean, deviation);
    }
    Scaling& scaling = spec.scaling[i];
    if (scaling == Scaling() && mean > 1) {
      fail<ConfigError>(
          "Normalize's mean is ({}), but pixels are scaled to 0..1 before it. Divide the mean and "
          "the std by 255.",
          fmt::join(normalize.mean, ", "));
    }
    scaling = {scaling.scale / deviation, (scaling.bias - mean) / deviation};
  }
  spec.normalized = true;

  // Levels are scaled on their way into the batch, which leaves only the patches.
  return [means, deviations](Picture& picture, Random&) {
    for (Patch& patch : picture.patches()) {
      for (int i = 0; i < 3; ++i) {
        patch.mean[i] = (patch.mean[i] - means[i]) / deviations[i];
        patch.deviation[i] /= deviations[i];
      }
    }
  };
}

}  // namespace infeed::image
