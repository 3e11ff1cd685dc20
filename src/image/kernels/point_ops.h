#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "image/canvas.h"

namespace infeed::image {

using LevelTable = std::array<std::uint8_t, 256>;

// A change to each pixel that needs no other pixel.
struct PointOp {
  enum class Kind { kTables, kSaturation, kHue, kShiftHsv, kPermute };

  Kind kind = Kind::kTables;
  float amount =
      0;  // The factor of the saturation, or the turn of the hue in 255ths, from 0 to 255.
  std::array<LevelTable, 3> tables{};
  // What is added to OpenCV's hue (0 to 179), saturation and value, or where each channel is from.
  std::array<int, 3> numbers{};
};

// Applies them in turn to the rows [first_row, end_row), which are few enough for the cache. On one
// plane only the tables do anything.
void apply_point_ops(std::span<const PointOp> point_ops, Canvas& canvas, int first_row,
                     int end_row);

// Of the levels that Pillow's convert("L") gives.
double mean_grey(StagedImage image);

}  // namespace infeed::image
