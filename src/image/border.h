#pragma once

#include <algorithm>

#include <algorithm>

#include "base/arithmetic.h"
#include "image/canvas.h"
#include "infeed/transforms.h"

namespace infeed::image {

using transforms::Fill;
using transforms::PaddingMode;

struct Box {
  int top;
  int left;
  Size size;
};

// Those cells of a grid that the box touches. It begins within the grid.
inline Box cells_over(const Box& box, Size cell, Size grid) {
  const int top = box.top / cell.height;
  const int left = box.left / cell.width;
  return {top,
          left,
          {std::min(grid.height, divide_up(box.top + box.size.height, cell.height)) - top,
           std::min(grid.width, divide_up(box.left + box.size.width, cell.width)) - left}};
}

// What lies outside an image.
struct Border {
  PaddingMode mode = PaddingMode::kConstant;
  Fill fill{};
};

// The pixel of a line of `length` that shows at `at`, in a mode other than kConstant.
inline int padded_from(int at, int length, PaddingMode mode) {
  if (at >= 0 && at < length) return at;
  if (mode == PaddingMode::kEdge || length == 1) return std::clamp(at, 0, length - 1);
  const int edge_twice = mode == PaddingMode::kSymmetric ? 1 : 0;
  const int period = 2 * (length - 1 + edge_twice);
  const int phase = (at % period + period) % period;
  return phase < length ? phase : period - phase - edge_twice;
}

// Fills a canvas with the `window` of an image, placed at (left, top), and its border around it.
// A constant border's window must lie within the canvas, and may be empty.
void draw_with_border(StagedImage from, const Box& window, int top, int left, const Border& border,
                      Canvas& to);

}  // namespace infeed::image
