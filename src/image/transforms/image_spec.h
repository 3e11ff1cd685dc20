#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/check_range.h"
#include "image/border.h"
#include "image/filter.h"
#include "image/warp.h"
#include "infeed/transforms.h"

namespace infeed::image {

// From a level, 0 to 255, to the float in the batch.
struct Scaling {
  double scale = 1.0 / 255;
  double bias = 0;

  bool operator==(const Scaling&) const = default;
};

// What some step of a chain does or needs, in whichever branch. Each name is that of such a step.
struct ChainTraits {
  std::string moves_unseen{};   // A user's code that may have moved pixels alone.
  bool has_joint_code = false;  // Whether some has moved them with the masks and the boxes.
  std::string_view blends{};    // So that no mask can follow.
  std::string_view mirrors{};   // Objects, into its padding.
  std::string_view needs_boxes{};
  int crops = 0;  // Of a FiveCrop or a TenCrop.
};

// What is known of every picture at some position in a chain. Its checks throw ConfigError.
struct ImageSpec {
  explicit ImageSpec(int channels) : scaling(channels) {}

  int channels() const { return static_cast<int>(scaling.size()); }

  // With nothing, to a size that depends on the image.
  void resize(std::string_view transform, std::optional<Size> to);
  void resize_at_random(std::string_view transform);

  // Gives the size to use, which may be a bucket's.
  Size resize_to(std::string_view transform, Size own);

  Resampling resampling(std::string_view transform, Interpolation interpolation,
                        bool antialias) const;

  // These two include `levels_of`.
  Sampling sampling(std::string_view transform, Interpolation interpolation,
                    const Fill& fill) const;
  Border border(std::string_view transform, PaddingMode mode, const Fill& fill);

  // For a transform that moves pixels, or one that changes their colours.
  void check_movable(std::string_view transform) const;
  void check_has_levels(std::string_view transform) const;

  // The levels that a fill stands for here. It includes `check_movable`.
  Fill levels_of(std::string_view transform, const Fill& fill) const;

  // Those nearest to a value of zero.
  Fill zero_levels() const;

  // Of the levels here. Throws if that type cannot hold them.
  OutputFormat format(DType dtype, Layout layout) const;

  // That there is one value for each channel, or one for all.
  void check_channels(std::string_view argument, const std::vector<double>& values) const;

  std::optional<Size> size;         // If the arguments fix it.
  std::optional<Size> named_size;   // The same, if a user's code since then keeps the size.
  std::string_view random_size_by;  // The transform that has made it random, if one has.
  int resizes = 0;
  std::vector<Scaling> scaling;  // Of each channel.
  bool normalized = false;
  bool patched = false;
  std::string ended_by;  // A user's code that has given floats.
  ChainTraits traits;
  std::optional<Resampling::Style> style;  // Of the resizes here, where it is another library's.

  struct BucketSize {
    Size replaced;
    Size size;
  };
  std::optional<BucketSize> bucket;
};

// Bounds for what must be positive, or only finite.
inline constexpr double kTiny = 1e-6;
inline constexpr double kHuge = 1e6;

}  // namespace infeed::image
