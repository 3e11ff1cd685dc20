#include <cmath>

#include "base/fail.h"
#include "image/adjust.h"
#include "image/transforms/foreign.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

template <class Adjust, class... Amounts>
Step adjust_at_random(std::string_view name, double p, const ImageSpec& spec, Adjust adjust,
                      Amounts... amounts) {
  spec.check_has_levels(name);
  return with_probability(name, p, [=](Picture& picture, Random&) { adjust(picture, amounts...); });
}

void distort(const transforms::RandomPhotometricDistort& distortion, Picture& picture,
             Random& random) {
  const auto maybe = [&](auto adjust, const transforms::Interval& amounts) {
    if (random.chance(distortion.p)) adjust(picture, random.uniform(amounts));
  };
  const bool has_contrast_first = random.chance(0.5);
  maybe(adjust_brightness, distortion.brightness);
  if (has_contrast_first) maybe(adjust_contrast, distortion.contrast);
  maybe(adjust_saturation, distortion.saturation);
  maybe(adjust_hue, distortion.hue);
  if (!has_contrast_first) maybe(adjust_contrast, distortion.contrast);
  if (random.chance(distortion.p)) shuffle_channels(picture, random);
}

void change_brightness_and_contrast(const transforms::BrightnessContrast& change, Picture& picture,
                                    Random& random) {
  double factor = 1 + random.uniform(change.contrast);
  double offset =
      random.uniform(change.brightness) * (change.brightness_by_max ? 255 : mean_level(picture));
  if (change.ensure_safe_range) {
    offset = factor > 0 ? std::clamp(offset, 0.0, 255.0) : std::min(offset, 255.0);
    factor = factor > 0 ? std::min(factor, 1 - offset / 255) : std::max(factor, -offset / 255);
  }
  scale_levels(picture, factor, offset);
}

}  // namespace

Step make_step(const transforms::RandomGrayscale& grayscale, ImageSpec& spec) {
  return adjust_at_random("RandomGrayscale", grayscale.p, spec, adjust_saturation, 0);
}

Step make_step(const transforms::Grayscale& grayscale, ImageSpec& spec) {
  if (grayscale.num_output_channels != spec.channels()) {
    fail<ConfigError>(
        "Grayscale gives 1 channel with Image(mode='L') and 3 with mode='RGB', but it is to give "
        "{} and the image has {}.",
        grayscale.num_output_channels, spec.channels());
  }
  return adjust_at_random("Grayscale", 1, spec, adjust_saturation, 0);
}

Step make_step(const transforms::RandomSolarize& step, ImageSpec& spec) {
  check_range("RandomSolarize's threshold", step.threshold, 0, 256);
  return adjust_at_random("RandomSolarize", step.p, spec, solarize, step.threshold);
}

Step make_step(const transforms::RandomPosterize& step, ImageSpec& spec) {
  check_range("RandomPosterize's bits", step.bits, 0, 8);
  return adjust_at_random("RandomPosterize", step.p, spec, posterize, step.bits);
}

Step make_step(const transforms::RandomAdjustSharpness& step, ImageSpec& spec) {
  check_range("RandomAdjustSharpness's sharpness_factor", step.sharpness_factor, 0, kHuge);
  return adjust_at_random("RandomAdjustSharpness", step.p, spec, adjust_sharpness,
                          step.sharpness_factor);
}

Step make_step(const transforms::RandomInvert& step, ImageSpec& spec) {
  return adjust_at_random("RandomInvert", step.p, spec, invert);
}

Step make_step(const transforms::RandomEqualize& step, ImageSpec& spec) {
  return adjust_at_random("RandomEqualize", step.p, spec, equalize);
}

Step make_step(const transforms::RandomAutocontrast& step, ImageSpec& spec) {
  return adjust_at_random("RandomAutocontrast", step.p, spec, autocontrast);
}

Step make_step(const transforms::RandomPhotometricDistort& distortion, ImageSpec& spec) {
  spec.check_has_levels("RandomPhotometricDistort");
  for (const auto& factors : {distortion.brightness, distortion.contrast, distortion.saturation})
    check_interval("Each of RandomPhotometricDistort's factors", factors, 0, kHuge);
  check_interval("RandomPhotometricDistort's hue", distortion.hue, -0.5, 0.5);
  check_range("RandomPhotometricDistort's p", distortion.p, 0, 1);
  return std::bind_front(distort, distortion);
}

Step make_step(const transforms::BrightnessContrast& change, ImageSpec& spec) {
  spec.check_has_levels("RandomBrightnessContrast");
  for (const auto& limits : {change.brightness, change.contrast})
    check_interval("RandomBrightnessContrast's limit", limits, -kHuge, kHuge);
  return std::bind_front(change_brightness_and_contrast, change);
}

Step make_step(const transforms::HueSaturationValue& shift, ImageSpec& spec) {
  spec.check_has_levels("HueSaturationValue");
  for (const auto& limits : {shift.hue, shift.saturation, shift.value})
    check_interval("HueSaturationValue's limit", limits, -kHuge, kHuge);
  return [shift](Picture& picture, Random& random) {
    const std::array drawn{random.uniform(shift.hue), random.uniform(shift.saturation),
                           random.uniform(shift.value)};
    if (drawn == decltype(drawn){}) return;
    shift_hsv(picture, static_cast<int>(std::floor(drawn[0])), static_cast<int>(drawn[1]),
              static_cast<int>(drawn[2]));
  };
}

}  // namespace infeed::image
