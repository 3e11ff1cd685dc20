#include <cmath>

#include "image/transforms/step.h"
#include "image/warp.h"

namespace infeed::image {

Step make_step(const transforms::RandomAffine& affine, ImageSpec& spec) {
  check_interval("RandomAffine's degrees", affine.degrees, -kHuge, kHuge);
  check_interval("RandomAffine's scale", affine.scale, kTiny, kHuge);
  for (const auto& shear : {affine.shear_x, affine.shear_y})
    check_interval("RandomAffine's shear", shear, -180, 180);
  for (const double share : affine.translate) check_range("RandomAffine's translate", share, 0, 1);
  for (const double at : affine.center.value_or(Point{}))
    check_range("RandomAffine's center", at, -kHuge, kHuge);
  const Sampling sampling = spec.sampling("RandomAffine", affine.interpolation, affine.fill);
  return [affine, sampling](Picture& picture, Random& random) {
    const auto shift = [&](double most) { return std::nearbyint(random.uniform(-most, most)); };
    const AffineMove move{random.uniform(affine.degrees),
                          {shift(affine.translate[0] * picture.size().width),
                           shift(affine.translate[1] * picture.size().height)},
                          random.uniform(affine.scale),
                          {random.uniform(affine.shear_x), random.uniform(affine.shear_y)},
                          affine.center};
    apply_affine(picture, move, sampling);
  };
}

}  // namespace infeed::image
