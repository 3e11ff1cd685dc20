#pragma once

#include "base/random.h"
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
void invert(Picture& picture);

// Adds `amount` to the levels below 128.
void brighten_shadows(Picture& picture, int amount);

// Each level becomes `level * factor + offset`, without its fraction.
void scale_levels(Picture& picture, double factor, double offset);

// Of all the channels.
double mean_level(Picture& picture);

// In OpenCV's 8-bit HSV, whose hue goes round in 180 steps.
void shift_hsv(Picture& picture, int hue, int saturation, int value);

void shuffle_channels(Picture& picture, Random& random);

// In levels.
struct Noise {
  double mean;
  double deviation;
  double (*to_whole)(double);
  bool is_grey = false;  // The same in all channels.
  bool wraps = false;
};

void add_noise(Picture& picture, const Noise& noise, Random& random);

}  // namespace infeed::image
