#include <cmath>

#include "image/adjust.h"
#include "image/transforms/foreign.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

struct Change {
  void (*adjust)(Picture&, double);
  transforms::Interval amounts;
  double neutral;
};

void apply(std::array<Change, 4> changes, Picture& picture, Random& random) {
  shuffle(changes, random);
  for (const auto& [adjust, amounts, neutral] : changes) {
    if (amounts != transforms::Interval{neutral, neutral}) adjust(picture, random.uniform(amounts));
  }
}

template <class Jitter>
Step make_jitter(const Jitter& jitter, void (*turn_hue)(Picture&, double), const ImageSpec& spec) {
  spec.check_has_levels("ColorJitter");
  check_interval("ColorJitter's brightness", jitter.brightness, 0, kHuge);
  check_interval("ColorJitter's contrast", jitter.contrast, 0, kHuge);
  check_interval("ColorJitter's saturation", jitter.saturation, 0, kHuge);
  check_interval("ColorJitter's hue", jitter.hue, -0.5, 0.5);
  return std::bind_front(apply, std::array<Change, 4>{{{adjust_brightness, jitter.brightness, 1},
                                                       {adjust_contrast, jitter.contrast, 1},
                                                       {adjust_saturation, jitter.saturation, 1},
                                                       {turn_hue, jitter.hue, 0}}});
}

}  // namespace

Step make_step(const transforms::ColorJitter& jitter, ImageSpec& spec) {
  return make_jitter(jitter, adjust_hue, spec);
}

Step make_step(const transforms::OpenCvColorJitter& jitter, ImageSpec& spec) {
  const auto turn_hue = [](Picture& picture, double turns) {
    shift_hsv(picture, static_cast<int>(std::floor(180 * turns)), 0, 0);
  };
  return make_jitter(jitter, turn_hue, spec);
}

}  // namespace infeed::image
