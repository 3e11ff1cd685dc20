#include <algorithm>
#include <cmath>
#include <map>

#include "base/distributions.h"
#include "base/fail.h"
#include "base/words.h"
#include "image/adjust.h"
#include "image/gaussian.h"
#include "image/transforms/aug_mix.h"
#include "image/transforms/foreign.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

// One use of an operation.
struct TimmCall {
  double with_sign(double most) const { return random.chance(0.5) ? -level * most : level * most; }
  int whole(double most) const { return static_cast<int>(level * most); }
  double between(double low, double high) const {
    return low + (high - low) * std::min(level, 1.0);
  }
  void move(const Homography& map) const { warp(picture, map, picture.size(), sampling); }
  void shift(double x, double y) const { move({1, 0, x, 0, 1, y, 0, 0}); }
  void keep_bits(int bits) const { posterize(picture, std::clamp(bits, 0, 8)); }

  const transforms::TimmOperation& operation;
  const Sampling& sampling;
  double level;  // The magnitude, over 10.
  Picture& picture;
  Random& random;
};

using TimmFunction = void (*)(const TimmCall&);

template <void (*Adjust)(Picture&, double)>
void enhance(const TimmCall& call) {
  Adjust(call.picture, call.level * 1.8 + 0.1);
}

template <void (*Adjust)(Picture&, double)>
void enhance_either_way(const TimmCall& call) {
  Adjust(call.picture, std::max(0.1, 1 + call.with_sign(0.9)));
}

TimmFunction function_named(const std::string& name) {
  using Call = const TimmCall&;
  static const std::map<std::string, TimmFunction> kFunctions{
      {"AutoContrast", [](Call c) { autocontrast(c.picture); }},
      {"Equalize", [](Call c) { equalize(c.picture); }},
      {"Invert", [](Call c) { invert(c.picture); }},
      {"Rotate", [](Call c) { rotate(c.picture, c.with_sign(30), {}, Frame::kKept, c.sampling); }},
      {"Posterize", [](Call c) { c.keep_bits(c.whole(4)); }},
      {"PosterizeIncreasing", [](Call c) { c.keep_bits(4 - c.whole(4)); }},
      {"PosterizeOriginal", [](Call c) { c.keep_bits(4 + c.whole(4)); }},
      {"Solarize", [](Call c) { solarize(c.picture, c.whole(256)); }},
      {"SolarizeIncreasing", [](Call c) { solarize(c.picture, 256 - c.whole(256)); }},
      {"SolarizeAdd", [](Call c) { brighten_shadows(c.picture, std::min(c.whole(110), 128)); }},
      {"Color", enhance<adjust_saturation>},
      {"ColorIncreasing", enhance_either_way<adjust_saturation>},
      {"Contrast", enhance<adjust_contrast>},
      {"ContrastIncreasing", enhance_either_way<adjust_contrast>},
      {"Brightness", enhance<adjust_brightness>},
      {"BrightnessIncreasing", enhance_either_way<adjust_brightness>},
      {"Sharpness", enhance<adjust_sharpness>},
      {"SharpnessIncreasing", enhance_either_way<adjust_sharpness>},
      {"ShearX", [](Call c) { c.move({1, c.with_sign(0.3), 0, 0, 1, 0, 0, 0}); }},
      {"ShearY", [](Call c) { c.move({1, 0, 0, c.with_sign(0.3), 1, 0, 0, 0}); }},
      {"TranslateX", [](Call c) { c.shift(c.with_sign(c.operation.translate_pixels), 0); }},
      {"TranslateY", [](Call c) { c.shift(0, c.with_sign(c.operation.translate_pixels)); }},
      {"TranslateXRel",
       [](Call c) {
         c.shift(c.with_sign(c.operation.translate_share) * c.picture.size().width, 0);
       }},
      {"TranslateYRel",
       [](Call c) {
         c.shift(0, c.with_sign(c.operation.translate_share) * c.picture.size().height);
       }},
      {"Desaturate", [](Call c) { adjust_saturation(c.picture, 1 - c.between(0.5, 1)); }},
      {"GaussianBlur", [](Call c) { box_blur_thrice(c.picture, c.between(0.1, 2)); }},
      {"GaussianBlurRand",
       [](Call c) { box_blur_thrice(c.picture, c.random.uniform(0.1, c.between(0, 2))); }}};
  const auto found = kFunctions.find(name);
  if (found == kFunctions.end())
    fail<ConfigError>("timm's operation {} is not implemented.", excerpt(name));
  return found->second;
}

double draw_magnitude(const transforms::TimmOperation& operation, Random& random) {
  const double drawn =
      std::isinf(operation.magnitude_std)
          ? random.uniform(0, operation.magnitude)
          : operation.magnitude + operation.magnitude_std * standard_normal(random);
  return std::clamp(drawn, 0.0, operation.magnitude_max);
}

}  // namespace

Step make_step(const transforms::TimmOperation& operation, ImageSpec& spec) {
  spec.check_has_levels("timm's augmentation");
  for (const double number :
       {operation.magnitude, operation.magnitude_max, operation.translate_pixels,
        operation.translate_share, std::min(operation.magnitude_std, 1.0)})
    check_range("Each of the magnitudes of timm's augmentation", number, 0, kHuge);
  Sampling sampling = spec.sampling("timm's augmentation", operation.interpolation, operation.fill);
  sampling.is_precise = false;
  return [operation, sampling, function = function_named(operation.name)](Picture& picture,
                                                                          Random& random) {
    function({operation, sampling, draw_magnitude(operation, random) / 10, picture, random});
  };
}

Step make_step(const transforms::TimmAugMix& augment, ImageSpec& spec) {
  const std::array<transforms::Transform, 1> any{transforms::RandomChoice{augment.transforms}};
  Step operation = make_step(any, spec);
  return make_aug_mix(
      {augment.width, augment.depth, augment.alpha,
       augment.blended ? Mixture::Cuts::kAfterEachCopy : Mixture::Cuts::kAlsoOfCopies},
      std::move(operation), spec);
}

}  // namespace infeed::image
