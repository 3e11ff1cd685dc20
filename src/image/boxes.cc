#include "image/boxes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace infeed::image {
namespace {

// Of a side. Further out, a box is more likely in another format, or of another photo.
constexpr double kMostOutside = 0.25;

void transpose_boxes(BoxList& boxes) {
  for (LabelledBox& box : boxes) {
    std::swap(box.left, box.top);
    std::swap(box.right, box.bottom);
  }
}

// Of boxes on the upright photo, whose size this is.
void flip_boxes(BoxList& boxes, Size size, int orientation) {
  const int turn = (orientation - 1) % 4;
  for (LabelledBox& box : boxes) {
    if (turn == 1 || turn == 2)
      box.left = size.width - std::exchange(box.right, size.width - box.left);
    if (turn == 2 || turn == 3)
      box.top = size.height - std::exchange(box.bottom, size.height - box.top);
  }
}

Size upright_size(Size stored, int orientation) {
  return orientation >= 5 ? Size{stored.width, stored.height} : stored;
}

}  // namespace

bool LabelledBox::clamp_to(double frame_width, double frame_height) {
  if (left >= 0 && top >= 0 && right <= frame_width && bottom <= frame_height) return false;
  const double before = area();
  for (double* x : {&left, &right}) *x = std::clamp(*x, 0.0, frame_width);
  for (double* y : {&top, &bottom}) *y = std::clamp(*y, 0.0, frame_height);
  if (before > 0) visible *= area() / before;
  return true;
}

std::optional<std::string> fault_of(const LabelledBox& box, Size size, bool are_fractions) {
  const auto fault = [&](std::string_view cause) {
    return fmt::format("runs from ({:g}, {:g}) to ({:g}, {:g}), {}", box.left, box.top, box.right,
                       box.bottom, cause);
  };
  if (!std::isfinite(box.left + box.top + box.right + box.bottom))
    return fault("which are not all numbers");
  if (box.right < box.left || box.bottom < box.top)
    return fault("so its corners are swapped, or its numbers are in another format");
  const double outside = std::max({-box.left / size.width, box.right / size.width - 1,
                                   -box.top / size.height, box.bottom / size.height - 1});
  if (are_fractions && outside > 1) return fault("which are pixels where fractions belong");
  if (are_fractions && outside > kMostOutside) return fault("far outside 0 to 1");
  if (outside > kMostOutside) {
    return fault(fmt::format("far outside its photo, which is {} wide and {} high", size.width,
                             size.height));
  }
  if (!are_fractions && box.has_area() && box.area() < 1 && std::max(box.right, box.bottom) <= 1)
    return fault("which are fractions where pixels belong");
  return std::nullopt;
}

BoxRepairs repair(BoxList& boxes, Size size) {
  // Less than this is the rounding of a box that ends at the edge.
  constexpr double kLeastClamped = 1e-4;
  BoxRepairs repairs;
  for (LabelledBox& box : boxes) {
    box.clamp_to(size.width, size.height);
    if (std::exchange(box.visible, 1) < 1 - kLeastClamped && box.has_area()) ++repairs.clamped;
  }
  repairs.dropped = static_cast<std::int32_t>(
      std::erase_if(boxes, [](const LabelledBox& box) { return !box.has_area(); }));
  return repairs;
}

void turn_upright(BoxList& boxes, Size size, int orientation) {
  if (orientation >= 5) transpose_boxes(boxes);
  flip_boxes(boxes, upright_size(size, orientation), orientation);
}

void turn_as_stored(BoxList& boxes, Size size, int orientation) {
  flip_boxes(boxes, upright_size(size, orientation), orientation);
  if (orientation >= 5) transpose_boxes(boxes);
}

}  // namespace infeed::image
