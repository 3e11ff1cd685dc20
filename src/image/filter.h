#pragma once

#include <cstdint>
#include <vector>

#include "infeed/transforms.h"

namespace infeed::image {

using transforms::Interpolation;

// How a resize weighs pixels.
struct Resampling {
  enum class Style {
    kAntialiased,   // Pillow's.
    kPlain,         // torch's without antialiasing.
    kOpenCv,        // The same, but its nearest neighbour rounds down, a mask's too.
    kArea,          // OpenCV's INTER_AREA,
    kAreaToShrink,  // or that only where a side shrinks, and otherwise kOpenCv.
    kAreaOfTwo,     // What kArea does if a side grows.
  };

  // NOLINTNEXTLINE(google-explicit-constructor): Pillow's is the usual one.
  Resampling(Interpolation given, Style own = Style::kAntialiased)
      : interpolation(given), style(own) {}

  bool is_opencv() const { return style >= Style::kOpenCv; }
  bool is_nearest() const {
    return interpolation == Interpolation::kNearest && style < Style::kArea;
  }

  Interpolation interpolation;
  Style style;
};

// What becomes of one axis of an image: crop, resize, crop again, and flip.
struct Axis {
  int begin = 0;    // The first pixel read,
  int length = 0;   // and how many.
  int resized = 0;  // The length that they are resized to.
  int first = 0;    // The first resized pixel kept,
  int count = 0;    // and how many.
  bool flipped = false;

  static Axis whole(int length) { return {0, length, length, 0, length, false}; }
  bool resizes() const { return resized != length; }
};

// The weights of each output sum to exactly 1 << kWeightBits, so a flat area keeps its value.
inline constexpr int kWeightBits = 14;

// Kernels make this many outputs at a time, so a filter is padded to a multiple of it.
inline constexpr int kOutputsPerTile = 8;

// Output `i` is the sum over `k < taps` of `weight(k, i)` times input `starts[i] + k`.
struct Filter {
  int count = 0;   // Outputs.
  int padded = 0;  // The same, with padding.
  int taps = 0;
  int begin = 0;  // The inputs that any output reads are [begin, end).
  int end = 0;
  bool overshoots = false;  // Whether some weights are negative.
  std::vector<std::int32_t> starts;
  // [tap][padded output]. Each holds its weight twice, since x86 broadcasts 32 bits from memory
  // for free but 16 bits only with a shuffle.
  std::vector<std::uint32_t> weight_pairs;

  int weight(int tap, int output) const {
    return static_cast<std::int16_t>(weight_pairs[tap * padded + output]);
  }
};

// Makes filters, and keeps its scratch space between them.
class FilterPlanner {
 public:
  // The resize of `axis`, whose flip is left to the caller.
  void plan(const Axis& axis, Resampling resampling, Filter& filter);

  // The filter that gives, straight from a plane with a sample every `step` pixels, what `full`
  // gives after libjpeg has upsampled that plane: by a triangle if `smooth`, else by repeating.
  void fold_upsampling(const Filter& full, int step, bool smooth, int samples, Filter& filter);

 private:
  template <class Kernel>
  void plan_convolution(const Axis& axis, Kernel kernel, double support, Filter& filter);
  template <class Weigh>
  void plan_with_edges(const Axis& axis, int reach, Weigh weigh, Filter& filter);
  void plan_unstretched(const Axis& axis, Resampling resampling, Filter& filter);

  std::vector<float> floats_;
  std::vector<std::int32_t> sums_;
};

// Keys' cubic convolution kernel (1981).
double keys_cubic(double x, double a);

// Puts the outputs in reverse order.
void flip(Filter& filter);

}  // namespace infeed::image
