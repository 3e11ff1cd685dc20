#include "image/transforms/image_spec.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/words.h"
#include "image/limits.h"

namespace infeed::image {

void ImageSpec::resize(std::string_view transform, std::optional<Size> to) {
  check_movable(transform);
  ++resizes;
  size = named_size = to;
  if (!to) return;
  random_size_by = {};
  for (const int side : {to->height, to->width})
    check_range(fmt::format("{}'s size", transform), side, 1, kLongestSide);
}

void ImageSpec::resize_at_random(std::string_view transform) {
  resize(transform, std::nullopt);
  random_size_by = transform;
}

Size ImageSpec::resize_to(std::string_view transform, Size own) {
  const Size used = bucket && bucket->replaced == own ? bucket->size : own;
  resize(transform, used);
  return used;
}

Resampling ImageSpec::resampling(std::string_view transform, Interpolation interpolation,
                                 bool antialias) const {
  if (!antialias && interpolation == Interpolation::kLanczos)
    fail<ConfigError>("{}'s Lanczos filter needs antialias=True.", transform);
  return {interpolation,
          style.value_or(antialias ? Resampling::Style::kAntialiased : Resampling::Style::kPlain)};
}

Sampling ImageSpec::sampling(std::string_view transform, Interpolation interpolation,
                             const Fill& fill) const {
  if (interpolation == Interpolation::kLanczos)
    fail<ConfigError>(
        "{}'s interpolation must be nearest, bilinear or bicubic. Lanczos only resizes.",
        transform);
  return {interpolation, levels_of(transform, fill)};
}

Border ImageSpec::border(std::string_view transform, PaddingMode mode, const Fill& fill) {
  if (mode == PaddingMode::kReflect || mode == PaddingMode::kSymmetric) traits.mirrors = transform;
  return {mode, levels_of(transform, fill)};
}

void ImageSpec::check_movable(std::string_view transform) const {
  if (patched)
    fail<ConfigError>("Only flips can follow a RandomErasing of floats. Put {} before it.",
                      transform);
}

void ImageSpec::check_has_levels(std::string_view transform) const {
  if (normalized)
    fail<ConfigError>("{} works on levels from 0 to 255. Put Normalize after it.", transform);
}

Fill ImageSpec::levels_of(std::string_view transform, const Fill& fill) const {
  check_movable(transform);
  if (channels() == 1 && fill != Fill{fill[0], fill[0], fill[0]}) {
    fail<ConfigError>("{}'s fill is the colour ({}), but the image has 1 channel. Give one level.",
                      transform, fmt::join(fill, ", "));
  }
  Fill levels{};
  for (int i = 0; i < channels(); ++i) {
    const double level =
        normalized ? std::round((fill[i] - scaling[i].bias) / scaling[i].scale) : fill[i];
    check_range(
        fmt::format("{}'s fill{}", transform, normalized ? ", as a level before Normalize," : ""),
        level, 0, 255);
    levels[i] = static_cast<int>(level);
  }
  return levels;
}

Fill ImageSpec::zero_levels() const {
  Fill levels{};
  for (int i = 0; i < channels(); ++i)
    levels[i] =
        static_cast<int>(std::clamp(std::round(-scaling[i].bias / scaling[i].scale), 0.0, 255.0));
  return levels;
}

OutputFormat ImageSpec::format(DType dtype, Layout layout) const {
  OutputFormat format{dtype, layout, channels()};
  const double largest = dtype == DType::kFloat16 ? 65504 : 3e38;
  for (int i = 0; i < channels(); ++i) {
    const auto [scale, bias] = scaling[i];
    if (const double most = std::max(std::abs(bias), std::abs(255 * scale + bias));
        most > largest) {
      fail<ConfigError>(
          "Normalize gives values up to {:g}, which {} cannot hold. Use a larger std.", most,
          name_of(dtype));
    }
    format.scale[i] = static_cast<float>(scale);
    format.bias[i] = static_cast<float>(bias);
  }
  return format;
}

void ImageSpec::check_channels(std::string_view argument, const std::vector<double>& values) const {
  if (values.size() == 1 || values.size() == scaling.size()) return;
  fail<ConfigError>("{} has {} for an image of {}: ({}). Give one for each, or one for all.",
                    argument, counted(std::ssize(values), "value"), counted(channels(), "channel"),
                    fmt::join(values, ", "));
}

}  // namespace infeed::image
