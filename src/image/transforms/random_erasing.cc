#include <algorithm>
#include <cmath>

#include "base/distributions.h"
#include "base/fail.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

std::optional<Box> choose_box(const transforms::RandomErasing& erasing, Size size, Random& random) {
  constexpr int kAttempts = 10;
  if (!random.chance(erasing.p)) return std::nullopt;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = random.uniform(erasing.scale) * size.height * size.width;
    const double ratio =
        std::exp(random.uniform(std::log(erasing.ratio[0]), std::log(erasing.ratio[1])));
    const double height = std::nearbyint(std::sqrt(area * ratio));
    const double width = std::nearbyint(std::sqrt(area / ratio));
    if (height >= size.height || width >= size.width) continue;
    const Size chosen{static_cast<int>(height), static_cast<int>(width)};
    const Box box{random.below(size.height - chosen.height + 1),
                  random.below(size.width - chosen.width + 1), chosen};
    return height * width > 0 ? std::optional(box) : std::nullopt;
  }
  return std::nullopt;
}

// Noise is cut to whole levels and wraps around, as torch's does in a tensor of bytes.
void paint_levels(const Patch& patch, Picture& picture) {
  Canvas& canvas = picture.canvas();
  const auto [top, left, size] = patch.box;
  const std::span<float> noise = picture.scratch().floats.reset(size.width);
  Random random(patch.key);
  for (int plane = 0; plane < canvas.header().plane_count(); ++plane) {
    for (int y = top; y < top + size.height; ++y) {
      std::uint8_t* out = canvas.row(plane, y) + left;
      if (patch.deviation[plane] == 0) {
        std::fill_n(out, size.width, static_cast<std::uint8_t>(patch.mean[plane]));
      } else {
        fill_with_noise(noise, random);
        std::ranges::transform(noise, out, [](float value) {
          return static_cast<std::uint8_t>(static_cast<int>(value));
        });
      }
    }
  }
}

Patch checked_paint(const std::vector<double>& values, const ImageSpec& spec) {
  if (values.empty()) return {.box = {}, .deviation = {1, 1, 1}};
  spec.check_channels("RandomErasing", values);
  Patch paint{};
  for (int i = 0; i < spec.channels(); ++i) {
    const double value = paint.mean[i] = values[i % values.size()];
    check_range("RandomErasing's value", value, -1e4, 1e4);
    if (!spec.normalized && (value < 0 || value > 255 || value != std::floor(value))) {
      fail<ConfigError>(
          "RandomErasing's value is {}, but before Normalize pixels are whole levels from 0 to "
          "255. Give it one, or put it last.",
          value);
    }
  }
  return paint;
}

}  // namespace

Step make_step(const transforms::RandomErasing& erasing, ImageSpec& spec) {
  check_range("RandomErasing's p", erasing.p, 0, 1);
  check_interval("RandomErasing's scale", erasing.scale, 0, 1);
  check_interval("RandomErasing's ratio", erasing.ratio, kTiny, kHuge);
  spec.patched = spec.normalized;
  return [erasing, paint = checked_paint(erasing.value, spec), floats = spec.normalized](
             Picture& picture, Random& random) {
    const std::optional<Box> box = choose_box(erasing, picture.size(), random);
    const Patch patch{box.value_or(Box{}), paint.mean, paint.deviation, random.bits()};
    if (box) floats ? picture.patches().push_back(patch) : paint_levels(patch, picture);
  };
}

}  // namespace infeed::image
