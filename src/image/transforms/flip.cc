#include "image/transforms/foreign.h"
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

// A size that only the images tell is taken to be square, and checked in each row.
Step make_step(const transforms::Transpose& transpose, ImageSpec& spec) {
  const std::string_view name = transpose.turns ? "RandomRotate90" : "Transpose";
  spec.check_movable(name);
  if (const std::optional<Size> size = spec.size; size && size->height != size->width)
    transpose.turns ? spec.resize_at_random(name)
                    : spec.resize(name, Size{size->width, size->height});
  if (!transpose.turns)
    return [](Picture& picture, Random&) { picture.flip(Geometry::Flip::kDiagonal); };
  return [](Picture& picture, Random& random) {
    const int turns = random.below(4);  // Counter-clockwise.
    if (turns % 2 == 1) picture.flip(Geometry::Flip::kDiagonal);
    if (turns >= 2) picture.flip_horizontally();
    if (turns == 1 || turns == 2) picture.flip_vertically();
  };
}

}  // namespace infeed::image
