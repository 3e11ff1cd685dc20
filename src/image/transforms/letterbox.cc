#include <algorithm>

#include "image/transforms/foreign.h"
#include "image/transforms/placement.h"
#include "image/transforms/step.h"

namespace infeed::image {

Step make_step(const transforms::Letterbox& letterbox, ImageSpec& spec) {
  const Size frame = spec.resize_to("Letterbox", letterbox.size);
  const Resampling resampling =
      spec.resampling("Letterbox", letterbox.interpolation, letterbox.antialias);
  const Fill fill = spec.levels_of("Letterbox", letterbox.fill);
  return [letterbox, frame, resampling, fill](Picture& picture, Random&) {
    const double scale = scale_to_fit(picture.size(), frame);
    if (scale < 1 || letterbox.enlarge)
      picture.resize(rounded_size(picture.size(), scale), resampling);
    picture.crop(letterbox.center ? middle_box(picture.size(), frame) : Box{0, 0, frame},
                 {.fill = fill});
  };
}

Step make_step(const transforms::PadToFit& pad, ImageSpec& spec) {
  const Size frame = spec.resize_to("The padding", pad.size);
  const bool patches = spec.patched = pad.pads_with_zero && spec.normalized;
  return [frame, patches](Picture& picture, Random&) {
    if (const double scale = scale_to_fit(picture.size(), frame); scale < 1)
      picture.resize(rounded_size(picture.size(), scale), Interpolation::kBilinear);
    const auto [height, width] = picture.size();
    picture.crop({0, 0, frame});
    if (patches && width < frame.width)
      picture.patches().push_back({{0, width, {height, frame.width - width}}});
    if (patches && height < frame.height)
      picture.patches().push_back({{height, 0, {frame.height - height, frame.width}}});
  };
}

}  // namespace infeed::image
