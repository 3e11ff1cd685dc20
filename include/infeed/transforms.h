#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "infeed/tensor.h"

// Names a transform and its arguments, from which the Python module builds it.
#define INFEED_DECLARE(name, ...)                              \
  static constexpr std::string_view kName = #name;             \
  static constexpr std::string_view kArguments = #__VA_ARGS__; \
  auto arguments() { return std::tie(__VA_ARGS__); }

/// Transforms have the names, arguments, defaults and distributions of torchvision's, and give
/// what those give on Pillow images. Their arguments are checked when a Loader is built.
namespace infeed::transforms {

enum class Interpolation { kNearest, kBilinear, kBicubic };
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

/// Resizes to a Size, or so that the shorter side has the given length.
struct Resize {
  std::variant<int, Size> size;
  Interpolation interpolation = Interpolation::kBilinear;
  std::optional<int> max_size{};  ///< A cap on the longer side, where `size` is the shorter one.

  INFEED_DECLARE(Resize, size, interpolation, max_size)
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

  INFEED_DECLARE(RandomResizedCrop, size, scale, ratio, interpolation)
};

/// Crops a fixed box and resizes it to `size`. What lies outside the image is black.
struct ResizedCrop {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;
  Size size;
  Interpolation interpolation = Interpolation::kBilinear;

  INFEED_DECLARE(ResizedCrop, top, left, height, width, size, interpolation)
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
  bool keeps_geometry = false;  ///< Promises that no pixel moves, so that a Mask needs no warning.

  INFEED_DECLARE(Lambda, fn, keeps_geometry)
};

struct Transform;

/// Applies all of them with the probability `p`, or else none.
struct RandomApply {  // NOLINT(misc-no-recursion): transforms nest.
  std::vector<Transform> transforms;
  double p = 0.5;

  INFEED_DECLARE(RandomApply, transforms, p)
};

// NOLINTNEXTLINE(misc-no-recursion)
struct Transform
    : std::variant<Resize, CenterCrop, RandomCrop, RandomResizedCrop, ResizedCrop,
                   RandomHorizontalFlip, RandomVerticalFlip, Normalize, Pad, RandomRotation,
                   RandomAffine, RandomPerspective, ColorJitter, RandomGrayscale, GaussianBlur,
                   RandAugment, TrivialAugmentWide, RandomErasing, Lambda, RandomApply> {
  using variant::variant;
};

/// For LoaderOptions::mix. A row keeps a share of itself that is drawn from Beta(alpha, alpha).
struct MixUp {
  double alpha = 1;
  std::optional<std::int64_t> num_classes{};  ///< By default those of the Label or the data set.
  double label_smoothing = 0;

  INFEED_DECLARE(MixUp, alpha, num_classes, label_smoothing)
};

/// The same, by swapping a box rather than by blending.
struct CutMix {
  double alpha = 1;
  std::optional<std::int64_t> num_classes{};
  double label_smoothing = 0;

  INFEED_DECLARE(CutMix, alpha, num_classes, label_smoothing)
};

using Mix = std::variant<MixUp, CutMix>;

}  // namespace infeed::transforms

#undef INFEED_DECLARE
