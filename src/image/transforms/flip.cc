#include "image/transforms/step.h"

namespace infeed::image {

Step make_step(const transforms::RandomHorizontalFlip& flip, ImageSpec& /*spec*/) {
  check_range("RandomHorizontalFlip's p", flip.p, 0, 1);
  return [flip](Picture& picture, Random& random) {
    if (random.chance(flip.p)) picture.flip_horizontally();
  };
}

Step make_step(const transforms::RandomVerticalFlip& flip, ImageSpec& /*spec*/) {
  check_range("RandomVerticalFlip's p", flip.p, 0, 1);
  return [flip](Picture& picture, Random& random) {
    if (random.chance(flip.p)) picture.flip_vertically();
  };
}

}  // namespace infeed::image
