#include <algorithm>

#include "base/fail.h"
#include "image/transforms/foreign.h"
#include "image/transforms/placement.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

// Where the result begins, on an axis that has `spare` pixels more than it.
int offset_for(const transforms::CropOrPad& place, int spare, std::string_view far_side,
               Random& random) {
  const std::string& rule = spare > 0 ? place.crop : place.pad;
  if (rule == "random") return random.between(std::min(spare, 0), std::max(spare, 0));
  if (rule == "center") return spare / 2;
  if (rule == "center_to_even") return middle_offset(spare);
  return rule.find(far_side) != std::string::npos ? spare : 0;
}

Size result_size(const transforms::CropOrPad& place, Size size) {
  if (place.crop != "none") return place.size;
  const auto side = [&](int own, int wanted) {
    return place.to_multiples ? round_up(own, wanted) : std::max(own, wanted);
  };
  return {side(size.height, place.size.height), side(size.width, place.size.width)};
}

void crop_or_pad(const transforms::CropOrPad& place, const Border& border, Picture& picture,
                 Random& random) {
  const auto [height, width] = picture.size();
  const Size size = result_size(place, picture.size());
  if (place.pad == "none" && (size.height > height || size.width > width)) {
    fail<MisfitError>(
        "the image is {} high and {} wide, too small for a crop of {} by {}. Pass "
        "pad_if_needed=True, or put a resize before it",
        height, width, size.height, size.width);
  }
  const int top = offset_for(place, height - size.height, "bottom", random);
  picture.crop({top, offset_for(place, width - size.width, "right", random), size}, border);
}

}  // namespace

Step make_step(const transforms::CropOrPad& given, ImageSpec& spec) {
  const std::string_view name = given.crop == "none" ? "PadIfNeeded" : "A padded crop";
  const std::optional<Size> before = spec.size;
  transforms::CropOrPad place = given;
  if (given.crop != "none") {
    place.size = spec.resize_to(name, given.size);
  } else {
    spec.resize(name, given.size);  // The images may all be smaller, which their rows will show.
    spec.size = spec.named_size =
        before ? std::optional(result_size(place, *before)) : std::nullopt;
  }
  const PaddingMode mode = place.pad == "none" ? PaddingMode::kConstant : place.padding_mode;
  return std::bind_front(crop_or_pad, place, spec.border(name, mode, place.fill));
}

}  // namespace infeed::image
