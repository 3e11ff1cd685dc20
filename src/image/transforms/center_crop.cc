#include <algorithm>
#include <cmath>

#include "image/transforms/step.h"

namespace infeed::image {
namespace {

// Where a crop begins, on an axis with `spare` pixels to spare. Halves go to the even side, as
// they do in Python's round(), and an odd pixel of padding goes after the image.
int middle(int spare) { return spare > 0 ? static_cast<int>(std::lrint(spare / 2.0)) : spare / 2; }

}  // namespace

Step make_step(const transforms::CenterCrop& crop, ImageSpec& spec) {
  spec.resize("CenterCrop", crop.size);
  return [size = crop.size, black = spec.zero_levels()](Picture& picture, Random&) {
    const auto [height, width] = picture.size();
    picture.crop({middle(height - size.height), middle(width - size.width), size}, {.fill = black});
  };
}

}  // namespace infeed::image
