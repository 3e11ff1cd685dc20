#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "image/border.h"
#include "image/kernels/warp.h"

namespace infeed::image {

// Pillow repeats the edges, shows the fill wherever a centre lies outside the image, and cuts
// fractions off. OpenCV blends with the border, rounds, and has a softer cubic.
enum class WarpStyle { kPillow, kOpenCv };

struct AffinePlan {
  Homography map;                           // Without perspective.
  transforms::Interpolation interpolation;  // Not Lanczos, and the nearest only for OpenCV.
  Border border;
  WarpStyle style;
};

// How many pixels of the border it keeps around the image, all of which must be under 2^31.
inline constexpr int kAffineMargin = 4;

// In 16 bits, from a copy that has each pixel's channels together, so that one load fetches all the
// taps of a row.
void warp_affine(StagedImage from, const AffinePlan& plan, Buffer<std::uint32_t>& scratch,
                 Canvas& to);

}  // namespace infeed::image
