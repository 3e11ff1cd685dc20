#include "image/adjust.h"
#include "image/transforms/step.h"

namespace infeed::image {

Step make_step(const transforms::RandomGrayscale& grayscale, ImageSpec& spec) {
  spec.check_has_levels("RandomGrayscale");
  check_range("RandomGrayscale's p", grayscale.p, 0, 1);
  return [grayscale](Picture& picture, Random& random) {
    if (random.chance(grayscale.p)) adjust_saturation(picture, 0);
  };
}

}  // namespace infeed::image
