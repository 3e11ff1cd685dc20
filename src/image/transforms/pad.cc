#include <algorithm>

#include "base/fail.h"
#include "image/limits.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

// What is cut off is not reflected.
void pad_or_cut(const Padding& padding, const Border& border, Picture& picture,
                Random& /*random*/) {
  const auto [left, top, right, bottom] = padding;
  const Padding cut{std::min(left, 0), std::min(top, 0), std::min(right, 0), std::min(bottom, 0)};
  const auto [height, width] = picture.size();
  if (width + cut.left + cut.right < 1 || height + cut.top + cut.bottom < 1) {
    fail<MisfitError>(
        "the image is {} high and {} wide, and Pad's negative sides leave nothing of it. Cut less",
        height, width);
  }
  picture.pad(cut, border);
  picture.pad({left - cut.left, top - cut.top, right - cut.right, bottom - cut.bottom}, border);
}

}  // namespace

Step make_step(const transforms::Pad& pad, ImageSpec& spec) {
  const auto [left, top, right, bottom] = pad.padding;
  for (const int side : {left, top, right, bottom})
    check_range("Pad's padding", side, -kLongestSide, kLongestSide);
  const std::optional<Size> before = spec.size;
  spec.resize("Pad", before ? std::optional(
                                  Size{before->height + top + bottom, before->width + left + right})
                            : std::nullopt);
  return std::bind_front(pad_or_cut, pad.padding, spec.border("Pad", pad.padding_mode, pad.fill));
}

}  // namespace infeed::image
