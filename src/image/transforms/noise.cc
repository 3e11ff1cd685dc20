#include <cmath>

#include "image/adjust.h"
#include "image/transforms/foreign.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

Step make_noise(const transforms::LevelNoise& noise, double (*to_whole)(double),
                const ImageSpec& spec) {
  spec.check_has_levels("GaussianNoise");
  check_interval("The noise's mean", noise.mean, -100, 100);
  check_interval("The noise's sigma", noise.deviation, 0, 100);
  return [noise, to_whole](Picture& picture, Random& random) {
    add_noise(picture,
              {255 * random.uniform(noise.mean), 255 * random.uniform(noise.deviation), to_whole,
               !noise.per_channel, !noise.clip},
              random);
  };
}

}  // namespace

Step make_step(const transforms::GaussianNoise& noise, ImageSpec& spec) {
  return make_noise(
      {{noise.mean, noise.mean}, {noise.sigma, noise.sigma}, true, false, noise.clip},
      [](double value) { return std::nearbyint(value); }, spec);
}

Step make_step(const transforms::LevelNoise& noise, ImageSpec& spec) {
  const auto towards_zero = [](double value) { return std::trunc(value); };
  const auto downwards = [](double value) { return std::floor(value); };
  return make_noise(noise, noise.cuts_towards_zero ? +towards_zero : +downwards, spec);
}

}  // namespace infeed::image
