#include "base/fail.h"
#include "image/transforms/placement.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

constexpr int kCornersAndMiddle = 5;

Step make_crops(std::string_view name, Size size, int count, Geometry::Flip flip, ImageSpec& spec) {
  if (spec.traits.crops != 0) fail<ConfigError>("A chain can have only one FiveCrop or TenCrop.");
  spec.resize(name, size);
  spec.traits.crops = count;
  return [name, size, flip](Picture& picture, Random&) {
    const auto [height, width] = picture.size();
    if (size.height > height || size.width > width) {
      fail<MisfitError>(
          "the image is {} high and {} wide, too small for {}(({}, {})). Put a Resize before it",
          height, width, name, size.height, size.width);
    }
    if (picture.use().crop >= kCornersAndMiddle) picture.flip(flip);
    const int corner = picture.use().crop % kCornersAndMiddle;
    picture.crop(corner == 4 ? middle_box(picture.size(), size)
                             : Box{corner / 2 * (height - size.height),
                                   corner % 2 * (width - size.width), size});
  };
}

}  // namespace

Step make_step(const transforms::FiveCrop& crop, ImageSpec& spec) {
  return make_crops("FiveCrop", crop.size, kCornersAndMiddle, {}, spec);
}

Step make_step(const transforms::TenCrop& crop, ImageSpec& spec) {
  using enum Geometry::Flip;
  return make_crops("TenCrop", crop.size, 2 * kCornersAndMiddle,
                    crop.vertical_flip ? kVertical : kHorizontal, spec);
}

}  // namespace infeed::image
