#include "image/limits.h"
#include "image/transforms/step.h"

namespace infeed::image {

Step make_step(const transforms::ResizedCrop& crop, ImageSpec& spec) {
  const Size size = spec.resize_to("ResizedCrop", crop.size);
  const Resampling resampling = spec.resampling("ResizedCrop", crop.interpolation, crop.antialias);
  check_range("ResizedCrop's top", crop.top, -kLongestSide, kLongestSide);
  check_range("ResizedCrop's left", crop.left, -kLongestSide, kLongestSide);
  check_range("ResizedCrop's height", crop.height, 1, kLongestSide);
  check_range("ResizedCrop's width", crop.width, 1, kLongestSide);
  return [crop, size, resampling, black = spec.zero_levels()](Picture& picture, Random&) {
    picture.crop({crop.top, crop.left, {crop.height, crop.width}}, {.fill = black});
    picture.resize(size, resampling);
  };
}

}  // namespace infeed::image
