#pragma once

#include "infeed/transforms.h"

// What the Python package makes of other libraries' objects, where no public transform means the
// same. Each has that library's arithmetic and distributions.
namespace infeed::transforms {

// Applies `count` of them, which are drawn by their weights.
struct SomeOf {
  std::vector<Transform> transforms;
  std::vector<double> weights;
  int count;
  bool replaces;
  bool keeps_order;

  INFEED_DECLARE(SomeOf, transforms, weights, count, replaces, keeps_order)
};

// Applies the one whose end is the first above the record's number.
struct ByRecord {
  std::vector<Transform> transforms;
  std::vector<double> ends;

  INFEED_DECLARE(ByRecord, transforms, ends)
};

// A transform that runs in Python, with its name for messages.
struct NamedLambda {
  decltype(Lambda::fn) fn;
  bool keeps_geometry;
  std::string name;

  INFEED_DECLARE(NamedLambda, fn, keeps_geometry, name)
};

// The same of the floats that the batch would have here. It ends a chain.
struct FloatLambda {
  decltype(Lambda::fn) fn;
  bool keeps_geometry;
  std::string name;

  INFEED_DECLARE(FloatLambda, fn, keeps_geometry, name)
};

// Their resizes are OpenCV's.
struct WithOpenCvResize {
  std::vector<Transform> transforms;
  bool by_area;
  bool shrinks_by_area;

  INFEED_DECLARE(WithOpenCvResize, transforms, by_area, shrinks_by_area)
};

// Resizes to fit in `size`, or to cover it. A side of 0 sets no bound.
struct MaxSize {
  Size size;
  bool covers;
  std::string rounding;  // "nearest", "down" (of a product of floats) or "exact".
  Interpolation interpolation;
  bool antialias;

  INFEED_DECLARE(MaxSize, size, covers, rounding, interpolation, antialias)
};

struct DetrResize {
  int shortest;
  int longest;
  Interpolation interpolation;

  INFEED_DECLARE(DetrResize, shortest, longest, interpolation)
};

struct ResizeKeepRatio {
  Size size;
  double longest;
  Interpolation interpolation;
  double random_scale_prob;
  Interval random_scale_range;
  bool random_scale_area;
  double random_aspect_prob;
  Interval random_aspect_range;

  INFEED_DECLARE(ResizeKeepRatio, size, longest, interpolation, random_scale_prob,
                 random_scale_range, random_scale_area, random_aspect_prob, random_aspect_range)
};

// On each axis, crops an image that is longer than `size` and pads one that is shorter.
struct CropOrPad {
  Size size;
  std::string crop;   // "none", "center", "center_to_even" or "random".
  std::string pad;    // "none", "center", "random", or the corner that the image goes to.
  bool to_multiples;  // Of `size`.
  PaddingMode padding_mode;
  Fill fill;

  INFEED_DECLARE(CropOrPad, size, crop, pad, to_multiples, padding_mode, fill)
};

// Shrinks an image that is larger than `size`, and pads it on the right and at the bottom.
struct PadToFit {
  Size size;
  bool pads_with_zero;  // Of the floats. Otherwise it is black.

  INFEED_DECLARE(PadToFit, size, pads_with_zero)
};

struct Transpose {
  bool turns;  // At random by a multiple of a right angle, instead.

  INFEED_DECLARE(Transpose, turns)
};

// albumentations' Affine, ShiftScaleRotate and Rotate.
struct OpenCvAffine {
  Interval scale_x;
  Interval scale_y;
  bool keep_ratio;
  bool balanced_scale;
  Interval shift_x;
  Interval shift_y;
  bool shifts_by_pixels;  // Otherwise by shares of the sides.
  Interval degrees;
  Interval shear_x;
  Interval shear_y;
  Interpolation interpolation;
  PaddingMode padding_mode;
  Fill fill;
  bool fit_output;
  bool crop_border;
  bool moves_ellipses;

  INFEED_DECLARE(OpenCvAffine, scale_x, scale_y, keep_ratio, balanced_scale, shift_x, shift_y,
                 shifts_by_pixels, degrees, shear_x, shear_y, interpolation, padding_mode, fill,
                 fit_output, crop_border, moves_ellipses)
};

struct BrightnessContrast {
  Interval brightness;
  Interval contrast;
  bool brightness_by_max;
  bool ensure_safe_range;

  INFEED_DECLARE(BrightnessContrast, brightness, contrast, brightness_by_max, ensure_safe_range)
};

struct HueSaturationValue {
  Interval hue;
  Interval saturation;
  Interval value;

  INFEED_DECLARE(HueSaturationValue, hue, saturation, value)
};

struct OpenCvColorJitter {
  Interval brightness;
  Interval contrast;
  Interval saturation;
  Interval hue;

  INFEED_DECLARE(OpenCvColorJitter, brightness, contrast, saturation, hue)
};

struct OpenCvBlur {
  Interval kernel_size;  // A size of 0 goes by the sigma.
  Interval sigma;

  INFEED_DECLARE(OpenCvBlur, kernel_size, sigma)
};

// Gaussian noise on a scale from 0 to 1, which loses its fraction of a level.
struct LevelNoise {
  Interval mean;
  Interval deviation;
  bool per_channel;
  bool cuts_towards_zero;  // Otherwise downwards.
  bool clip;

  INFEED_DECLARE(LevelNoise, mean, deviation, per_channel, cuts_towards_zero, clip)
};

struct CoarseDropout {
  Interval holes;
  Interval height;  // Both in pixels if this reaches 1, and otherwise shares.
  Interval width;
  std::string paint;  // "fill", "random" or "random_uniform".
  std::vector<double> fill;
  bool erases_masks;

  INFEED_DECLARE(CoarseDropout, holes, height, width, paint, fill, erases_masks)
};

struct FilterBoxes {
  double min_width;
  double min_height;
  double min_area;
  double min_visibility;
  std::optional<double> max_ratio;

  INFEED_DECLARE(FilterBoxes, min_width, min_height, min_area, min_visibility, max_ratio)
};

struct TimmOperation {
  std::string name;
  double magnitude;
  double magnitude_std;  // If it is infinite, the magnitude is uniform up to its own.
  double magnitude_max;
  double translate_pixels;
  double translate_share;
  Interpolation interpolation;
  Fill fill;

  INFEED_DECLARE(TimmOperation, name, magnitude, magnitude_std, magnitude_max, translate_pixels,
                 translate_share, interpolation, fill)
};

struct TimmAugMix {
  std::vector<Transform> transforms;
  double alpha;
  int width;
  int depth;
  bool blended;

  INFEED_DECLARE(TimmAugMix, transforms, alpha, width, depth, blended)
};

struct TimmErasing {
  double p;
  Interval scale;
  Interval ratio;
  Interval count;
  std::string mode;  // "const", "rand" or "pixel".

  INFEED_DECLARE(TimmErasing, p, scale, ratio, count, mode)
};

struct Foreign::Impl {
  using Arguments =
      std::variant<SomeOf, ByRecord, NamedLambda, FloatLambda, WithOpenCvResize, MaxSize,
                   DetrResize, ResizeKeepRatio, CropOrPad, PadToFit, Transpose, OpenCvAffine,
                   BrightnessContrast, HueSaturationValue, OpenCvColorJitter, OpenCvBlur,
                   LevelNoise, CoarseDropout, FilterBoxes, TimmOperation, TimmAugMix, TimmErasing>;
  Arguments arguments;
};

template <class Arguments>
Foreign make_foreign(Arguments arguments) {
  return {std::make_shared<Foreign::Impl>(Foreign::Impl{std::move(arguments)})};
}

}  // namespace infeed::transforms
