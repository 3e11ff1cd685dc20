#pragma once

#include <cstddef>
#include <cstdint>

#include "image/canvas.h"

namespace infeed::image {

// Sets a row of a three-plane canvas from pixels of 3 or 4 bytes, which begin with red, green and
// blue.
void split_channels(const std::uint8_t* pixels, int pixel_bytes, Canvas& canvas, int y);

struct RowCopy {
  const std::uint8_t* from;  // Anywhere in a canvas, which has room for a vector at both ends.
  std::ptrdiff_t from_stride;
  std::uint8_t* to;  // The start of a canvas's row.
  Size size;
  bool mirrored;
};

void copy_rows(const RowCopy& copy);

// Onto a canvas of the same planes, whose height is the image's width.
void transpose_pixels(StagedImage from, Canvas& to);

}  // namespace infeed::image
