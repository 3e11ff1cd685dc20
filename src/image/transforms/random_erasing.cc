#include <algorithm>
#include <cmath>

#include "base/distributions.h"
#include "base/fail.h"
#include "image/transforms/foreign.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

std::optional<Box> choose_erased(const transforms::Interval& scale,
                                 const transforms::Interval& ratios, Size size, Random& random) {
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = random.uniform(scale) * size.height * size.width;
    const double ratio = log_uniform(ratios, random);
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

void erase(const Patch& patch, bool floats, Picture& picture) {
  if (patch.box.size.height == 0 || patch.box.size.width == 0) return;
  floats ? picture.patches().push_back(patch) : paint_levels(patch, picture);
}

void erase_as_timm(const transforms::TimmErasing& erasing, Picture& picture, Random& random) {
  const int count =
      random.between(static_cast<int>(erasing.count[0]), static_cast<int>(erasing.count[1]));
  const transforms::Interval scale{erasing.scale[0] / count, erasing.scale[1] / count};
  for (int i = 0; i < count; ++i) {
    Patch patch{.box = choose_erased(scale, erasing.ratio, picture.size(), random).value_or(Box{}),
                .key = random.bits()};
    if (erasing.mode == "pixel") patch.deviation = {1, 1, 1};
    if (erasing.mode == "rand")
      std::ranges::generate(patch.mean, [&] { return standard_normal(random); });
    erase(patch, true, picture);
  }
}

void paint_at_random(const Box& box, Canvas& canvas, Random& random) {
  for (int plane = 0; plane < canvas.header().plane_count(); ++plane) {
    for (int y = box.top; y < box.top + box.size.height; ++y)
      std::generate_n(canvas.row(plane, y) + box.left, box.size.width,
                      [&] { return static_cast<std::uint8_t>(random.bits()); });
  }
}

void drop_holes(const transforms::CoarseDropout& dropout, Patch paint, bool floats,
                Picture& picture, Random& random) {
  const auto [height, width] = picture.size();
  const auto side = [&](const transforms::Interval& range, int most) {
    if (dropout.height[1] < 1) return static_cast<int>(most * std::min(random.uniform(range), 1.0));
    return random.between(std::min(static_cast<int>(range[0]), most),
                          std::min(static_cast<int>(range[1]), most));
  };
  for (int left =
           random.between(static_cast<int>(dropout.holes[0]), static_cast<int>(dropout.holes[1]));
       left > 0; --left) {
    const Size size{side(dropout.height, height), side(dropout.width, width)};
    paint.box = {random.between(0, height - size.height), random.between(0, width - size.width),
                 size};
    if (dropout.paint == "random_uniform")
      std::ranges::generate(paint.mean, [&] { return random.below(256); });
    dropout.paint == "random" ? paint_at_random(paint.box, picture.canvas(), random)
                              : erase(paint, floats, picture);
    if (dropout.erases_masks) picture.geometry().add(Geometry::Erase{paint.box});
  }
}

}  // namespace

Step make_step(const transforms::RandomErasing& erasing, ImageSpec& spec) {
  check_range("RandomErasing's p", erasing.p, 0, 1);
  check_interval("RandomErasing's scale", erasing.scale, 0, 1);
  check_interval("RandomErasing's ratio", erasing.ratio, kTiny, kHuge);
  spec.patched = spec.normalized;
  return [erasing, paint = checked_paint(erasing.value, spec), floats = spec.normalized](
             Picture& picture, Random& random) {
    const std::optional<Box> box =
        random.chance(erasing.p)
            ? choose_erased(erasing.scale, erasing.ratio, picture.size(), random)
            : std::nullopt;
    const Patch patch{box.value_or(Box{}), paint.mean, paint.deviation, random.bits()};
    erase(patch, floats, picture);
  };
}

Step make_step(const transforms::TimmErasing& erasing, ImageSpec& spec) {
  check_interval("RandomErasing's area", erasing.scale, 0, 1);
  check_interval("RandomErasing's aspect", erasing.ratio, kTiny, kHuge);
  check_interval("RandomErasing's count", erasing.count, 1, 1000);
  if (!spec.normalized)
    fail<ConfigError>("timm's RandomErasing works on floats. Put it after Normalize.");
  spec.patched = true;
  return with_probability("RandomErasing", erasing.p, std::bind_front(erase_as_timm, erasing));
}

Step make_step(const transforms::CoarseDropout& dropout, ImageSpec& spec) {
  for (const auto& range : {dropout.holes, dropout.height, dropout.width})
    check_interval("Each of CoarseDropout's ranges", range, 0, kHuge);
  if (dropout.paint != "fill") spec.check_has_levels("CoarseDropout with a random fill");
  spec.patched = spec.normalized;
  return std::bind_front(drop_holes, dropout, checked_paint(dropout.fill, spec), spec.normalized);
}

}  // namespace infeed::image
