#include "image/transforms/step.h"
#include "image/warp.h"

namespace infeed::image {

Step make_step(const transforms::RandomRotation& rotation, ImageSpec& spec) {
  check_interval("RandomRotation's degrees", rotation.degrees, -kHuge, kHuge);
  for (const double at : rotation.center.value_or(Point{}))
    check_range("RandomRotation's center", at, -kHuge, kHuge);
  const Sampling sampling = spec.sampling("RandomRotation", rotation.interpolation, rotation.fill);
  if (rotation.expand) spec.resize("RandomRotation", std::nullopt);
  if (rotation.expand && rotation.degrees[0] < rotation.degrees[1])
    spec.resize_at_random("RandomRotation(expand=True)");
  return [rotation, sampling](Picture& picture, Random& random) {
    rotate(picture, random.uniform(rotation.degrees), rotation.center,
           rotation.expand ? Frame::kExpanded : Frame::kKept, sampling);
  };
}

}  // namespace infeed::image
