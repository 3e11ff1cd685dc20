#pragma once

#include "image/picture.h"

namespace infeed::image {

inline constexpr int kLongestKernel = 511;  // Beyond it, the roundings of the products would show.

// The kernel's sides are odd, and the image is reflected at its edges.
void gaussian_blur(Picture& picture, Size kernel, double sigma);

// Pillow's, which is three box blurs, and repeats the edges.
void box_blur_thrice(Picture& picture, double sigma);

}  // namespace infeed::image
