#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "image/canvas.h"

namespace infeed::image {

using LevelTable = std::array<std::uint8_t, 256>;

// `whole + fraction / 65536`.
struct FixedFactor {
  std::int16_t whole = 0;
  std::int16_t fraction = 0;

  // One that blends levels to just what Pillow's floats do. There is one for 99 in 100 factors
  // that are drawn at random, since the fractions with denominators up to 255 are over 1 / 65536
  // apart.
  static std::optional<FixedFactor> exactly(float factor);
};

// A change to each pixel that needs no other pixel.
struct PointOp {
  enum class Kind { kTables, kBlend, kSaturation, kHue, kShiftHsv, kPermute };

  Kind kind = Kind::kTables;
  // The factor of the saturation, or the turn of the hue in 255ths, from 0 to 255.
  float amount = 0;
  std::array<LevelTable, 3> tables{};
  // What is added to OpenCV's hue (0 to 179), saturation and value; or where each channel is from;
  // or first the level to blend with.
  std::array<int, 3> numbers{};
  std::optional<FixedFactor> factor{};  // Of a blend, or if there is one of a saturation.
};

// Applies them in turn to the rows [first_row, end_row), which are few enough for the cache. On one
// plane only the tables and the blends do anything.
void apply_point_ops(std::span<const PointOp> point_ops, Canvas& canvas, int first_row,
                     int end_row);

// Of the levels that Pillow's convert("L") gives.
double mean_grey(StagedImage image);

}  // namespace infeed::image
