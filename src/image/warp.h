#pragma once

#include <array>
#include <optional>

#include "image/picture.h"

namespace infeed::image {

// Moves of the pixels other than crops and resizes, with the arithmetic of torchvision on Pillow.

using transforms::Point;

struct Sampling {
  Interpolation interpolation;
  Fill fill;
  std::optional<PaddingMode> opencv_border{};  // With it, the arithmetic is OpenCV's.
  bool moves_ellipses = false;                 // As in Geometry::Warp.
  // Otherwise, and for OpenCV's, the map is affine and takes the 16-bit kernel, which is within a
  // level and several times as fast.
  bool is_precise = true;
};

struct AffineMove {
  double degrees = 0;  // Clockwise.
  Point translation{};
  double scale = 1;
  Point shear_degrees{};
  std::optional<Point> center{};
};

// `map` leads from the points of a result of `size` to those of the picture.
void warp(Picture& picture, const Homography& map, Size size, const Sampling& sampling,
          Point box_shift = {});

double radians(double degrees);

void apply_affine(Picture& picture, const AffineMove& move, const Sampling& sampling);

enum class Frame { kKept, kExpanded };

// Counter-clockwise.
void rotate(Picture& picture, double degrees, std::optional<Point> center, Frame frame,
            const Sampling& sampling);

// Moves the corners to these positions, clockwise from the top left.
void apply_perspective(Picture& picture, const std::array<Point, 4>& corners,
                       const Sampling& sampling);

}  // namespace infeed::image
