#include "image/transforms/placement.h"
#include "image/transforms/step.h"

namespace infeed::image {

Step make_step(const transforms::CenterCrop& crop, ImageSpec& spec) {
  return [size = spec.resize_to("CenterCrop", crop.size), black = spec.zero_levels()](
             Picture& picture, Random&) {
    picture.crop(middle_box(picture.size(), size), {.fill = black});
  };
}

}  // namespace infeed::image
