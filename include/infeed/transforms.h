#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "infeed/declare.h"
#include "infeed/tensor.h"

/// Transforms have the names, arguments, defaults and distributions of torchvision's, and give
/// what those give on Pillow images. Their arguments are checked when a Loader is built.
namespace infeed::transforms {

enum class Interpolation { kNearest, kBilinear, kBicubic, kLanczos };  ///< The last only resizes.
enum class PaddingMode { kConstant, kEdge, kReflect, kSymmetric };

using Interval = std::array<double, 2>;  ///< Drawn from uniformly.
using Point = std::array<double, 2>;     ///< x and y.
using Fill = std::array<int, 3>;         ///< For each channel; after a Normalize, on its scale.

struct Size {
  int height = 0;
  int width = 0;

  bool operator==(const Size&) const = default;
};

struct Padding {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  bool operator==(const Padding&) const = default;
};

/// Resizes to a Size, or so that the shorter side has the given length. Here and below, without
/// `antialias` it gives what torchvision then gives on tensors.
struct Resize {
  std::variant<int, Size> size;
  Interpolation interpolation = Interpolation::kBilinear;
  std::optional<int> max_size{};  ///< A cap on the longer side, where `size` is the shorter one.
  bool antialias = true;

  INFEED_DECLARE(Resize, size, interpolation, max_size, antialias)
};

/// Resizes so that the shorter side has a length from `min_size` to below `max_size`.
struct RandomResize {
  int min_size = 0;
  int max_size = 0;
  Interpolation interpolation = Interpolation::kBilinear;
  bool antialias = true;

  INFEED_DECLARE(RandomResize, min_size, max_size, interpolation, antialias)
};

/// Resizes so that the shorter side has one of the lengths, and the longer at most `max_size`.
struct RandomShortestSize {
  std::vector<int> min_size;
  std::optional<int> max_size{};
  Interpolation interpolation = Interpolation::kBilinear;
  bool antialias = true;

  INFEED_DECLARE(RandomShortestSize, min_size, max_size, interpolation, antialias)
};

/// Resizes to a random multiple of the largest size that fits in `target_size`.
struct ScaleJitter {
  Size target_size;
  Interval scale_range{0.1, 2.0};
  Interpolation interpolation = Interpolation::kBilinear;
  bool antialias = true;

  INFEED_DECLARE(ScaleJitter, target_size, scale_range, interpolation, antialias)
};

/// Resizes to the largest size of the same aspect ratio that fits in `size`, and pads the rest.
struct Letterbox {
  Size size;
  Interpolation interpolation = Interpolation::kBilinear;
  Fill fill{114, 114, 114};
  bool center = true;  ///< Otherwise it pads on the right and at the bottom.
  bool enlarge = true;
  bool antialias = true;

  INFEED_DECLARE(Letterbox, size, interpolation, fill, center, enlarge, antialias)
};

/// Crops the middle. A smaller image is first padded with black.
struct CenterCrop {
  Size size;

  INFEED_DECLARE(CenterCrop, size)
};

/// Pads, then crops at a uniformly random position.
struct RandomCrop {
  Size size;
  Padding padding{};
  bool pad_if_needed = false;
  Fill fill{};
  PaddingMode padding_mode = PaddingMode::kConstant;

  INFEED_DECLARE(RandomCrop, size, padding, pad_if_needed, fill, padding_mode)
};

/// Crops a random share of the area at a random aspect ratio, and resizes that to `size`.
struct RandomResizedCrop {
  Size size;
  Interval scale{0.08, 1.0};
  Interval ratio{3.0 / 4.0, 4.0 / 3.0};
  Interpolation interpolation = Interpolation::kBilinear;
  bool antialias = true;

  INFEED_DECLARE(RandomResizedCrop, size, scale, ratio, interpolation, antialias)
};

/// Crops a fixed box and resizes it to `size`. What lies outside the image is black.
struct ResizedCrop {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;
  Size size;
  Interpolation interpolation = Interpolation::kBilinear;
  bool antialias = true;

  INFEED_DECLARE(ResizedCrop, top, left, height, width, size, interpolation, antialias)
};

/// The four corners and the middle, as a dimension of the batch after its first.
struct FiveCrop {
  Size size;

  INFEED_DECLARE(FiveCrop, size)
};

/// Those, and then the same of the flipped image.
struct TenCrop {
  Size size;
  bool vertical_flip = false;

  INFEED_DECLARE(TenCrop, size, vertical_flip)
};

/// Puts the image at a random position on a larger one.
struct RandomZoomOut {
  Fill fill{};
  Interval side_range{1, 4};
  double p = 0.5;

  INFEED_DECLARE(RandomZoomOut, fill, side_range, p)
};

/// SSD's crop, which overlaps some box of the image's first Boxes field by a share that is drawn
/// from `sampler_options`. It removes the boxes whose centres it leaves out.
struct RandomIoUCrop {
  double min_scale = 0.3;
  double max_scale = 1;
  double min_aspect_ratio = 0.5;
  double max_aspect_ratio = 2;
  std::vector<double> sampler_options{0, 0.1, 0.3, 0.5, 0.7, 0.9, 1};
  int trials = 40;

  INFEED_DECLARE(RandomIoUCrop, min_scale, max_scale, min_aspect_ratio, max_aspect_ratio,
                 sampler_options, trials)
};

/// Removes the boxes that have a shorter side or a smaller area than these, in pixels.
struct SanitizeBoundingBoxes {
  double min_size = 1;
  double min_area = 1;

  INFEED_DECLARE(SanitizeBoundingBoxes, min_size, min_area)
};

struct RandomHorizontalFlip {
  double p = 0.5;

  INFEED_DECLARE(RandomHorizontalFlip, p)
};

struct RandomVerticalFlip {
  double p = 0.5;

  INFEED_DECLARE(RandomVerticalFlip, p)
};

/// `(value / 255 - mean) / std`, with one entry for each channel or one for all.
struct Normalize {
  std::vector<double> mean;
  std::vector<double> std;

  INFEED_DECLARE(Normalize, mean, std)
};

/// A negative side crops.
struct Pad {
  Padding padding;
  Fill fill{};
  PaddingMode padding_mode = PaddingMode::kConstant;

  INFEED_DECLARE(Pad, padding, fill, padding_mode)
};

/// Counter-clockwise.
struct RandomRotation {
  Interval degrees;
  Interpolation interpolation = Interpolation::kNearest;
  bool expand = false;  ///< Grows to hold the whole image.
  std::optional<Point> center{};
  Fill fill{};

  INFEED_DECLARE(RandomRotation, degrees, interpolation, expand, center, fill)
};

struct RandomAffine {
  Interval degrees{};  ///< Clockwise.
  Point translate{};   ///< The most either way, as shares of the width and the height.
  Interval scale{1, 1};
  Interval shear_x{};  ///< In degrees.
  Interval shear_y{};
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill{};
  std::optional<Point> center{};

  INFEED_DECLARE(RandomAffine, degrees, translate, scale, shear_x, shear_y, interpolation, fill,
                 center)
};

struct RandomPerspective {
  double distortion_scale = 0.5;
  double p = 0.5;
  Interpolation interpolation = Interpolation::kBilinear;
  Fill fill{};

  INFEED_DECLARE(RandomPerspective, distortion_scale, p, interpolation, fill)
};

/// Applies the four in a random order.
struct ColorJitter {
  Interval brightness{1, 1};
  Interval contrast{1, 1};
  Interval saturation{1, 1};
  Interval hue{};  ///< In turns, within -0.5 and 0.5.

  INFEED_DECLARE(ColorJitter, brightness, contrast, saturation, hue)
};

struct RandomGrayscale {
  double p = 0.1;

  INFEED_DECLARE(RandomGrayscale, p)
};

/// The Image's mode must have that many channels.
struct Grayscale {
  int num_output_channels = 1;

  INFEED_DECLARE(Grayscale, num_output_channels)
};

/// Inverts the levels from `threshold` on.
struct RandomSolarize {
  double threshold = 128;
  double p = 0.5;

  INFEED_DECLARE(RandomSolarize, threshold, p)
};

struct RandomPosterize {
  int bits = 8;
  double p = 0.5;

  INFEED_DECLARE(RandomPosterize, bits, p)
};

struct RandomAdjustSharpness {
  double sharpness_factor = 1;
  double p = 0.5;

  INFEED_DECLARE(RandomAdjustSharpness, sharpness_factor, p)
};

struct RandomInvert {
  double p = 0.5;

  INFEED_DECLARE(RandomInvert, p)
};

struct RandomEqualize {
  double p = 0.5;

  INFEED_DECLARE(RandomEqualize, p)
};

struct RandomAutocontrast {
  double p = 0.5;

  INFEED_DECLARE(RandomAutocontrast, p)
};

/// SSD's changes of colour, and a shuffle of the channels, each with the probability `p`.
struct RandomPhotometricDistort {
  Interval brightness{0.875, 1.125};
  Interval contrast{0.5, 1.5};
  Interval saturation{0.5, 1.5};
  Interval hue{-0.05, 0.05};
  double p = 0.5;

  INFEED_DECLARE(RandomPhotometricDistort, brightness, contrast, saturation, hue, p)
};

/// On a scale from 0 to 1. The result is rounded to a level.
struct GaussianNoise {
  double mean = 0;
  double sigma = 0.1;
  bool clip = true;  ///< Otherwise levels wrap around, as in a tensor of bytes.

  INFEED_DECLARE(GaussianNoise, mean, sigma, clip)
};

struct GaussianBlur {
  Size kernel_size;  ///< Odd.
  Interval sigma{0.1, 2.0};

  INFEED_DECLARE(GaussianBlur, kernel_size, sigma)
};

struct RandAugment {
  int num_ops = 2;
  int magnitude = 9;
  int num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill{};

  INFEED_DECLARE(RandAugment, num_ops, magnitude, num_magnitude_bins, interpolation, fill)
};

struct TrivialAugmentWide {
  int num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill{};

  INFEED_DECLARE(TrivialAugmentWide, num_magnitude_bins, interpolation, fill)
};

struct AutoAugment {
  std::string policy = "imagenet";  ///< Or "cifar10" or "svhn".
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill{};

  INFEED_DECLARE(AutoAugment, policy, interpolation, fill)
};

/// Blends the image with changed copies of it, so no mask or box can follow.
struct AugMix {
  int severity = 3;
  int mixture_width = 3;
  int chain_depth = -1;  ///< Unless it is positive, from 1 to 3 at random.
  double alpha = 1;
  bool all_ops = true;
  Interpolation interpolation = Interpolation::kBilinear;
  Fill fill{};

  INFEED_DECLARE(AugMix, severity, mixture_width, chain_depth, alpha, all_ops, interpolation, fill)
};

struct RandomErasing {
  double p = 0.5;
  Interval scale{0.02, 0.33};
  Interval ratio{0.3, 3.3};
  /// One for each channel or one for all: levels, or after a Normalize on its scale. With none,
  /// each value is drawn from the standard normal distribution.
  std::vector<double> value{0};

  INFEED_DECLARE(RandomErasing, p, scale, ratio, value)
};

/// Gives `fn` uint8 pixels of (height, width, channels) and a seed for its random numbers, and goes
/// on with the like that it returns. Many threads call it at once. A Mask does not follow it.
struct Lambda {
  std::function<Tensor(const Tensor& pixels, std::uint64_t seed)> fn;
  bool keeps_geometry = false;  ///< Promises that no pixel moves, so that masks and boxes hold.

  INFEED_DECLARE(Lambda, fn, keeps_geometry)
};

/// An image, and the Mask and Boxes fields that are like it, in their order.
struct Sample {
  Tensor image;               ///< uint8 of (height, width, channels).
  std::vector<Tensor> masks;  ///< (height, width), or with channels last.
  /// Of each field, float64 of (count, 5): left, top, right and bottom in pixels, and the label.
  std::vector<Tensor> boxes;
};

/// A Lambda that changes an image, its masks and its boxes together.
struct JointLambda {
  std::function<Sample(const Sample& sample, std::uint64_t seed)> fn;

  INFEED_DECLARE(JointLambda, fn)
};

/// For infeed's own use: a transform of timm, albumentations or transformers.
struct Foreign {
  struct Impl;
  std::shared_ptr<const Impl> impl;
};

struct Transform;

// NOLINTBEGIN(misc-no-recursion): transforms nest.

/// Applies all of them with the probability `p`, or else none.
struct RandomApply {
  std::vector<Transform> transforms;
  double p = 0.5;

  INFEED_DECLARE(RandomApply, transforms, p)
};

/// Applies one of them.
struct RandomChoice {
  std::vector<Transform> transforms;
  std::optional<std::vector<double>> p{};  ///< A weight for each.

  INFEED_DECLARE(RandomChoice, transforms, p)
};

/// Applies all of them, in a random order.
struct RandomOrder {
  std::vector<Transform> transforms;

  INFEED_DECLARE(RandomOrder, transforms)
};

struct Transform
    : std::variant<Resize, CenterCrop, RandomCrop, RandomResizedCrop, ResizedCrop,
                   RandomHorizontalFlip, RandomVerticalFlip, Normalize, Pad, RandomRotation,
                   RandomAffine, RandomPerspective, ColorJitter, RandomGrayscale, GaussianBlur,
                   RandAugment, TrivialAugmentWide, RandomErasing, Lambda, RandomApply,
                   RandomResize, RandomShortestSize, ScaleJitter, Letterbox, FiveCrop, TenCrop,
                   RandomZoomOut, RandomIoUCrop, SanitizeBoundingBoxes, Grayscale, RandomSolarize,
                   RandomPosterize, RandomAdjustSharpness, RandomInvert, RandomEqualize,
                   RandomAutocontrast, RandomPhotometricDistort, GaussianNoise, AutoAugment, AugMix,
                   JointLambda, RandomChoice, RandomOrder, Foreign> {
  using variant::variant;
};

// NOLINTEND(misc-no-recursion)

/// For LoaderOptions::mix. A row keeps a share of itself that is drawn from Beta(alpha, alpha).
struct MixUp {
  double alpha = 1;
  std::optional<std::int64_t> num_classes{};  ///< By default those of the Label or the data set.
  double label_smoothing = 0;
  double p = 1;       ///< That a pair which has drawn this method is mixed at all.
  double weight = 1;  ///< Of the method, among several.

  INFEED_DECLARE(MixUp, alpha, num_classes, label_smoothing, p, weight)
};

/// The same, by swapping a box rather than by blending.
struct CutMix {
  double alpha = 1;
  std::optional<std::int64_t> num_classes{};
  double label_smoothing = 0;
  double p = 1;
  double weight = 1;
  /// In place of `alpha`, the shares of the image's sides that the box's are drawn from.
  std::optional<Interval> sides{};
  bool corrects_share = true;  ///< For the part of a box that lies outside the image.

  INFEED_DECLARE(CutMix, alpha, num_classes, label_smoothing, p, weight, sides, corrects_share)
};

using Mix = std::variant<MixUp, CutMix>;

}  // namespace infeed::transforms
