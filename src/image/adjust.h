#pragma once

#include "image/picture.h"

namespace infeed::image {

// Changes of colour, each with the arithmetic of Pillow's.

// A factor of 1 changes nothing.
void adjust_brightness(Picture& picture, double factor);
void adjust_contrast(Picture& picture, double factor);
void adjust_saturation(Picture& picture, double factor);
void adjust_sharpness(Picture& picture, double factor);

void adjust_hue(Picture& picture, double turns);
void posterize(Picture& picture, int bits);
void solarize(Picture& picture, double threshold);
void autocontrast(Picture& picture);
void equalize(Picture& picture);

}  // namespace infeed::image
