#include <algorithm>

#include "base/fail.h"
#include "image/limits.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

void crop_at_random(const transforms::RandomCrop& crop, Picture& picture, Random& random) {
  const Border border{crop.padding_mode, crop.fill};
  Padding padding = crop.padding;
  const auto padded = [&] {
    return Size{picture.size().height + padding.top + padding.bottom,
                picture.size().width + padding.left + padding.right};
  };
  const int across = std::max(crop.size.width - padded().width, 0);
  const int down = std::max(crop.size.height - padded().height, 0);
  if (across > 0 || down > 0) {
    if (!crop.pad_if_needed) {
      fail<MisfitError>(
          "the image is {} high and {} wide, too small for RandomCrop(({}, {})). Pass "
          "pad_if_needed=True, or put a Resize before it",
          padded().height, padded().width, crop.size.height, crop.size.width);
    }
    picture.pad(std::exchange(padding, {across, down, across, down}), border);
  }
  const int top = random.below(padded().height - crop.size.height + 1);
  const int left = random.below(padded().width - crop.size.width + 1);
  picture.crop({top - padding.top, left - padding.left, crop.size}, border);
}

}  // namespace

Step make_step(const transforms::RandomCrop& crop, ImageSpec& spec) {
  const auto [left, top, right, bottom] = crop.padding;
  for (const int side : {left, top, right, bottom})
    check_range("RandomCrop's padding", side, 0, kLongestSide);
  transforms::RandomCrop checked = crop;
  checked.size = spec.resize_to("RandomCrop", crop.size);
  const bool pads = crop.pad_if_needed || crop.padding != Padding();
  checked.fill =
      spec.border("RandomCrop", pads ? crop.padding_mode : PaddingMode::kConstant, crop.fill).fill;
  return std::bind_front(crop_at_random, checked);
}

}  // namespace infeed::image
