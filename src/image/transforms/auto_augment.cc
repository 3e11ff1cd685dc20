#include <cmath>
#include <numbers>

#include "image/adjust.h"
#include "image/transforms/step.h"
#include "image/warp.h"

namespace infeed::image {
namespace {

// RandAugment (Cubuk and others, 2019) and TrivialAugment (Müller and Hutter, 2021) draw from the
// same operations.
enum class Operation {
  kIdentity,
  kShearX,
  kShearY,
  kTranslateX,
  kTranslateY,
  kRotate,
  kBrightness,
  kColor,
  kContrast,
  kSharpness,
  kPosterize,
  kSolarize,
  kAutoContrast,
  kEqualize,
  kCount,
};

// How far they go at the highest magnitude.
struct Extremes {
  double shear;
  Point translation;
  double degrees;
  double factor;
  int bits_dropped;
};

struct Magnitude {
  // With the roundings of torch.linspace, which decide what is cut to a whole number.
  double between(double start, double end) const {
    const float step =
        (static_cast<float>(end) - static_cast<float>(start)) / static_cast<float>(bins - 1);
    const bool lower = bin < bins / 2;
    return std::fma(step, static_cast<float>(lower ? bin : bin + 1 - bins),
                    static_cast<float>(lower ? start : end));
  }

  int bin;
  int bins;
};

void apply_one(const Extremes& most, Magnitude magnitude, const Sampling& sampling,
               Picture& picture, Random& random) {
  const auto operation = static_cast<Operation>(random.below(static_cast<int>(Operation::kCount)));
  const double sign = random.chance(0.5) ? -1 : 1;
  const auto up_to = [&](double extreme) { return sign * magnitude.between(0, extreme); };
  const auto shear = [&] { return std::atan(up_to(most.shear)) * (180 / std::numbers::pi); };
  switch (operation) {
    case Operation::kShearX:
      return apply_affine(picture, {.shear_degrees = {shear(), 0}, .center = Point{}}, sampling);
    case Operation::kShearY:
      return apply_affine(picture, {.shear_degrees = {0, shear()}, .center = Point{}}, sampling);
    case Operation::kTranslateX:
      return apply_affine(picture, {.translation = {std::trunc(up_to(most.translation[0])), 0}},
                          sampling);
    case Operation::kTranslateY:
      return apply_affine(picture, {.translation = {0, std::trunc(up_to(most.translation[1]))}},
                          sampling);
    case Operation::kRotate:
      return rotate(picture, up_to(most.degrees), std::nullopt, Frame::kKept, sampling);
    case Operation::kBrightness: return adjust_brightness(picture, 1 + up_to(most.factor));
    case Operation::kColor: return adjust_saturation(picture, 1 + up_to(most.factor));
    case Operation::kContrast: return adjust_contrast(picture, 1 + up_to(most.factor));
    case Operation::kSharpness: return adjust_sharpness(picture, 1 + up_to(most.factor));
    case Operation::kPosterize:
      return posterize(picture,
                       static_cast<int>(std::lrint(
                           8 - magnitude.bin / ((magnitude.bins - 1.0) / most.bits_dropped))));
    case Operation::kSolarize: return solarize(picture, 255 * magnitude.between(1, 0));
    case Operation::kAutoContrast: return autocontrast(picture);
    case Operation::kEqualize: return equalize(picture);
    default: return;
  }
}

}  // namespace

Step make_step(const transforms::RandAugment& augment, ImageSpec& spec) {
  spec.check_has_levels("RandAugment");
  check_range("RandAugment's num_ops", augment.num_ops, 0, 1000);
  check_range("RandAugment's num_magnitude_bins", augment.num_magnitude_bins, 2, kHuge);
  check_range("RandAugment's magnitude", augment.magnitude, 0, augment.num_magnitude_bins - 1);
  const Sampling sampling{augment.interpolation, spec.levels_of("RandAugment", augment.fill)};
  return [augment, sampling](Picture& picture, Random& random) {
    constexpr double kShare = 150.0 / 331;
    const Extremes most{
        0.3, {kShare * picture.size().width, kShare * picture.size().height}, 30, 0.9, 4};
    for (int i = 0; i < augment.num_ops; ++i)
      apply_one(most, {augment.magnitude, augment.num_magnitude_bins}, sampling, picture, random);
  };
}

Step make_step(const transforms::TrivialAugmentWide& augment, ImageSpec& spec) {
  spec.check_has_levels("TrivialAugmentWide");
  check_range("TrivialAugmentWide's num_magnitude_bins", augment.num_magnitude_bins, 2, kHuge);
  const Sampling sampling{augment.interpolation,
                          spec.levels_of("TrivialAugmentWide", augment.fill)};
  return [bins = augment.num_magnitude_bins, sampling](Picture& picture, Random& random) {
    apply_one({0.99, {32, 32}, 135, 0.99, 6}, {random.below(bins), bins}, sampling, picture,
              random);
  };
}

}  // namespace infeed::image
