#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "image/staged_image.h"

namespace infeed::image {

// An object's box, in pixels. (0, 0) is the top left corner of the first one.
struct LabelledBox {
  double left;
  double top;
  double right;
  double bottom;
  std::int64_t label = 0;
  double visible = 1;  // The share of it that clamping has left, since it was last filtered.

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  double area() const { return width() * height(); }
  bool has_area() const { return right > left && bottom > top; }

  // Gives whether that changed it.
  bool clamp_to(double frame_width, double frame_height);
};

using BoxList = std::vector<LabelledBox>;

// What was done to an annotation's boxes before any transform.
struct BoxRepairs {
  std::int32_t clamped = 0;
  std::int32_t dropped = 0;
};

// Why a box cannot be one of a photo of that size, if it cannot. Of fractions, the size is 1 by 1.
std::optional<std::string> fault_of(const LabelledBox& box, Size size, bool are_fractions);

// Clamps the boxes to the photo, and drops those without area.
BoxRepairs repair(BoxList& boxes, Size size);

// Between a photo as it is stored, of `size`, and the same turned upright by its EXIF orientation.
void turn_upright(BoxList& boxes, Size size, int orientation);
void turn_as_stored(BoxList& boxes, Size size, int orientation);

}  // namespace infeed::image
