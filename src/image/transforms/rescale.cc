#include <algorithm>
#include <cmath>

#include "base/distributions.h"
#include "base/fail.h"
#include "image/limits.h"
#include "image/transforms/foreign.h"
#include "image/transforms/placement.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

// `choose(size, random)` gives the new size.
template <class Choose>
Step resize_by(Resampling resampling, const Choose& choose) {
  return [resampling, choose](Picture& picture, Random& random) {
    picture.resize(choose(picture.size(), random), resampling);
  };
}

Size bounded_size(const transforms::MaxSize& bound, Size size) {
  const double down = 1.0 * bound.size.height / size.height;
  const double across = 1.0 * bound.size.width / size.width;
  const double scale =
      bound.covers || down * across == 0 ? std::max(down, across) : std::min(down, across);
  if (bound.rounding == "nearest") return rounded_size(size, scale);
  const double slack = bound.rounding == "exact" ? 1e-7 : 0;
  return whole_size(size.height * scale + slack, size.width * scale + slack);
}

Size detr_size(const transforms::DetrResize& resize, Size size) {
  const double shorter = std::min(size.height, size.width);
  const double longer = std::max(size.height, size.width);
  const double wanted = longer / shorter * resize.shortest > resize.longest
                            ? resize.longest * shorter / longer
                            : resize.shortest;
  if (std::nearbyint(wanted) == shorter) return size;
  const Size upright = whole_size(wanted * longer / shorter, std::nearbyint(wanted));
  return size.width < size.height ? upright : Size{upright.width, upright.height};
}

Size size_in_ratio(const transforms::ResizeKeepRatio& resize, Size size, Random& random) {
  const auto [low, high] =
      std::minmax({1.0 * size.height / resize.size.height, 1.0 * size.width / resize.size.width});
  const double ratio = high * resize.longest + low * (1 - resize.longest);
  double scale = 1;
  if (random.chance(resize.random_scale_prob)) scale = random.uniform(resize.random_scale_range);
  if (resize.random_scale_area) scale = 1 / std::sqrt(scale);
  const double stretch = random.chance(resize.random_aspect_prob)
                             ? std::sqrt(log_uniform(resize.random_aspect_range, random))
                             : 1;
  return whole_size(std::nearbyint(size.height * (scale / stretch) / ratio),
                    std::nearbyint(size.width * (scale * stretch) / ratio));
}

}  // namespace

Step make_step(const transforms::RandomShortestSize& resize, ImageSpec& spec) {
  if (resize.min_size.empty())
    fail<ConfigError>("RandomShortestSize's min_size is empty. Give it a length.");
  for (const int side : resize.min_size)
    check_range("RandomShortestSize's min_size", side, 1, kLongestSide);
  check_range("RandomShortestSize's max_size", resize.max_size.value_or(1), 1, kLongestSide);
  resize.min_size.size() > 1 ? spec.resize_at_random("RandomShortestSize")
                             : spec.resize("RandomShortestSize", std::nullopt);
  const auto choose = [resize](Size size, Random& random) {
    const auto [shorter, longer] = std::minmax(size.height, size.width);
    double scale = 1.0 * resize.min_size[random.below(resize.min_size.size())] / shorter;
    if (resize.max_size) scale = std::min(scale, 1.0 * *resize.max_size / longer);
    return whole_size(size.height * scale, size.width * scale);
  };
  return resize_by(spec.resampling("RandomShortestSize", resize.interpolation, resize.antialias),
                   choose);
}

Step make_step(const transforms::ScaleJitter& jitter, ImageSpec& spec) {
  spec.resize("ScaleJitter", jitter.target_size);
  check_interval("ScaleJitter's scale_range", jitter.scale_range, kTiny, kHuge);
  spec.resize_at_random("ScaleJitter");
  const auto choose = [jitter](Size size, Random& random) {
    // In float32, as torchvision has it.
    const float scale = static_cast<float>(scale_to_fit(size, jitter.target_size)) *
                        static_cast<float>(random.uniform(jitter.scale_range));
    return whole_size(static_cast<float>(size.height) * scale,
                      static_cast<float>(size.width) * scale);
  };
  return resize_by(spec.resampling("ScaleJitter", jitter.interpolation, jitter.antialias), choose);
}

Step make_step(const transforms::MaxSize& bound, ImageSpec& spec) {
  check_range("The largest size", std::max(bound.size.height, bound.size.width), 1, kLongestSide);
  spec.resize("Resize", spec.size ? std::optional(bounded_size(bound, *spec.size)) : std::nullopt);
  return resize_by(spec.resampling("Resize", bound.interpolation, bound.antialias),
                   [bound](Size size, Random&) { return bounded_size(bound, size); });
}

Step make_step(const transforms::DetrResize& resize, ImageSpec& spec) {
  for (const int side : {resize.shortest, resize.longest})
    check_range("The processor's size", side, 1, kLongestSide);
  spec.resize("Resize", std::nullopt);
  return resize_by(resize.interpolation,
                   [resize](Size size, Random&) { return detr_size(resize, size); });
}

Step make_step(const transforms::ResizeKeepRatio& resize, ImageSpec& spec) {
  spec.resize("ResizeKeepRatio", resize.size);
  check_range("ResizeKeepRatio's longest", resize.longest, 0, 1);
  for (const auto& range : {resize.random_scale_range, resize.random_aspect_range})
    check_interval("ResizeKeepRatio's random range", range, kTiny, kHuge);
  resize.random_scale_prob + resize.random_aspect_prob > 0
      ? spec.resize_at_random("ResizeKeepRatio")
      : spec.resize("ResizeKeepRatio", std::nullopt);
  return resize_by(resize.interpolation, std::bind_front(size_in_ratio, resize));
}

}  // namespace infeed::image
