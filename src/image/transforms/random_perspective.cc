#include "image/transforms/step.h"
#include "image/warp.h"

namespace infeed::image {
namespace {

// Each moves inwards, by up to `scale` of half a side.
std::array<Point, 4> choose_corners(Size size, double scale, Random& random) {
  const auto near = [&](int side) {
    const int half = side / 2;
    return static_cast<double>(random.below(static_cast<int>(scale * half) + 1));
  };
  const auto far = [&](int side) { return side - 1 - near(side); };
  const auto [height, width] = size;
  return {{{near(width), near(height)},
           {far(width), near(height)},
           {far(width), far(height)},
           {near(width), far(height)}}};
}

}  // namespace

Step make_step(const transforms::RandomPerspective& perspective, ImageSpec& spec) {
  check_range("RandomPerspective's distortion_scale", perspective.distortion_scale, 0, 1);
  check_range("RandomPerspective's p", perspective.p, 0, 1);
  const Sampling sampling =
      spec.sampling("RandomPerspective", perspective.interpolation, perspective.fill);
  return [perspective, sampling](Picture& picture, Random& random) {
    if (random.chance(perspective.p))
      apply_perspective(
          picture, choose_corners(picture.size(), perspective.distortion_scale, random), sampling);
  };
}

}  // namespace infeed::image
