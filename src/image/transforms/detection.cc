#include <algorithm>

#include "base/fail.h"
#include "image/transforms/foreign.h"
#include "image/transforms/placement.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

template <class IsUnwanted>
void remove_boxes(Picture& picture, IsUnwanted is_unwanted) {
  for (BoxList* boxes : picture.geometry().boxes()) std::erase_if(*boxes, is_unwanted);
}

bool has_centre_in(const LabelledBox& box, const LabelledBox& crop) {
  const double x = (box.left + box.right) / 2;
  const double y = (box.top + box.bottom) / 2;
  return crop.left < x && x < crop.right && crop.top < y && y < crop.bottom;
}

double intersection_over_union(const LabelledBox& a, const LabelledBox& b) {
  const LabelledBox both{std::max(a.left, b.left), std::max(a.top, b.top),
                         std::min(a.right, b.right), std::min(a.bottom, b.bottom)};
  return both.area() / (a.area() + b.area() - both.area());
}

// Gives whether it has cropped.
bool try_iou_crop(const transforms::RandomIoUCrop& crop, double least_overlap, Picture& picture,
                  Random& random) {
  const auto [height, width] = picture.size();
  const Size size{static_cast<int>(height * random.uniform(crop.min_scale, crop.max_scale)),
                  static_cast<int>(width * random.uniform(crop.min_scale, crop.max_scale))};
  if (size.height == 0 || size.width == 0) return false;
  const double aspect = 1.0 * size.width / size.height;
  if (aspect < crop.min_aspect_ratio || aspect > crop.max_aspect_ratio) return false;
  const int left = random.below(width - size.width);
  const int top = random.below(height - size.height);
  const LabelledBox window{1.0 * left, 1.0 * top, 1.0 * left + size.width, 1.0 * top + size.height};
  const auto overlaps = [&](const LabelledBox& box) {
    return has_centre_in(box, window) && intersection_over_union(box, window) >= least_overlap;
  };
  if (std::ranges::none_of(*picture.geometry().boxes().front(), overlaps)) return false;
  remove_boxes(picture, [&](const LabelledBox& box) { return !has_centre_in(box, window); });
  picture.crop({top, left, size});
  return true;
}

void crop_by_iou(const transforms::RandomIoUCrop& crop, Picture& picture, Random& random) {
  constexpr int kMostRounds = 100;  // Without an option of 1, torchvision may never end.
  for (int round = 0; round < kMostRounds; ++round) {
    const double least_overlap = crop.sampler_options[random.below(crop.sampler_options.size())];
    if (least_overlap >= 1 || picture.geometry().boxes().front()->empty()) return;
    for (int trial = 0; trial < crop.trials; ++trial) {
      if (try_iou_crop(crop, least_overlap, picture, random)) return;
    }
  }
}

}  // namespace

Step make_step(const transforms::RandomZoomOut& zoom, ImageSpec& spec) {
  check_interval("RandomZoomOut's side_range", zoom.side_range, 1, 1000);
  spec.resize_at_random("RandomZoomOut");
  const auto zoom_out = [zoom, fill = spec.levels_of("RandomZoomOut", zoom.fill)](Picture& picture,
                                                                                  Random& random) {
    const auto [height, width] = picture.size();
    const double factor = random.uniform(zoom.side_range);
    const Size size = whole_size(height * factor, width * factor);
    const int left = random.below(size.width - width);
    picture.crop({-random.below(size.height - height), -left, size}, {.fill = fill});
  };
  return with_probability("RandomZoomOut", zoom.p, zoom_out);
}

Step make_step(const transforms::RandomIoUCrop& crop, ImageSpec& spec) {
  check_interval("RandomIoUCrop's (min_scale, max_scale)", {crop.min_scale, crop.max_scale}, 0, 1);
  check_interval("RandomIoUCrop's (min_aspect_ratio, max_aspect_ratio)",
                 {crop.min_aspect_ratio, crop.max_aspect_ratio}, 0, kHuge);
  check_range("RandomIoUCrop's trials", crop.trials, 1, 10'000);
  if (crop.sampler_options.empty())
    fail<ConfigError>("RandomIoUCrop's sampler_options are empty. Give it one.");
  spec.resize_at_random(spec.traits.needs_boxes = "RandomIoUCrop");
  return std::bind_front(crop_by_iou, crop);
}

Step make_step(const transforms::FilterBoxes& filter, ImageSpec& /*spec*/) {
  return [filter](Picture& picture, Random&) {
    constexpr double kSlack = 1e-6;  // For the roundings of the moves.
    remove_boxes(picture, [&](const LabelledBox& box) {
      const double ratio = std::max(box.width() / box.height(), box.height() / box.width());
      return box.width() + kSlack < filter.min_width || box.height() + kSlack < filter.min_height ||
             box.area() + kSlack < filter.min_area ||
             box.visible + kSlack < filter.min_visibility ||
             ratio > filter.max_ratio.value_or(ratio);
    });
    for (BoxList* boxes : picture.geometry().boxes()) {
      for (LabelledBox& box : *boxes) box.visible = 1;
    }
  };
}

Step make_step(const transforms::SanitizeBoundingBoxes& sanitize, ImageSpec& spec) {
  check_range("SanitizeBoundingBoxes' min_size", sanitize.min_size, 0, kHuge);
  check_range("SanitizeBoundingBoxes' min_area", sanitize.min_area, 0, kHuge * kHuge);
  return make_step(
      transforms::FilterBoxes{sanitize.min_size, sanitize.min_size, sanitize.min_area, 0, {}},
      spec);
}

}  // namespace infeed::image
