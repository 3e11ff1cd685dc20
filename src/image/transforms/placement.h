#pragma once

#include <algorithm>
#include <cmath>

#include "image/border.h"

// Arithmetic that several crops and resizes share.
namespace infeed::image {

// Where a crop begins, on an axis with `spare` pixels to spare. Halves go to the even side, as
// they do in Python's round(), and an odd pixel of padding goes after the image.
inline int middle_offset(int spare) {
  return spare > 0 ? static_cast<int>(std::lrint(spare / 2.0)) : spare / 2;
}

inline Box middle_box(Size image, Size crop) {
  return {middle_offset(image.height - crop.height), middle_offset(image.width - crop.width), crop};
}

// Without their fractions. What is drawn of it is held to the limits later.
inline Size whole_size(double height, double width) {
  const auto whole = [](double side) { return static_cast<int>(std::clamp(side, 1.0, 0x1p30)); };
  return {whole(height), whole(width)};
}

inline Size rounded_size(Size size, double scale) {
  return whole_size(std::nearbyint(size.height * scale), std::nearbyint(size.width * scale));
}

inline double scale_to_fit(Size size, Size frame) {
  return std::min(1.0 * frame.height / size.height, 1.0 * frame.width / size.width);
}

}  // namespace infeed::image
