#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "image/border.h"

namespace infeed::image {

// Half of a symmetric filter, from its centre outwards. Each weight is for the sum of the two
// pixels at its distance, in Q15, so they add up to 1 << 14.
using HalfFilter = std::span<const std::int16_t>;

// Each draws on a canvas of the image's size and planes.

// `edges` is not kConstant.
void blur(StagedImage from, HalfFilter across, HalfFilter down, PaddingMode edges,
          Buffer<std::int16_t>& scratch, Canvas& to);

// Pillow's Sharpness: 0 gives a smoothed image and 1 the same one. The outermost pixels stay.
void sharpen(StagedImage from, float factor, Canvas& to);

}  // namespace infeed::image
