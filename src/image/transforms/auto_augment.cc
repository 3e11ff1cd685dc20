#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "base/words.h"
#include "image/adjust.h"
#include "image/transforms/aug_mix.h"
#include "image/transforms/policies.h"
#include "image/transforms/step.h"
#include "image/warp.h"

namespace infeed::image {
namespace {

// How far they go at the highest magnitude.
struct Extremes {
  double shear;
  Point translation;
  double degrees;
  double factor;
  int bits_dropped;
  int most_bits = 8;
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

void apply_operation(Operation operation, const Extremes& most, Magnitude magnitude,
                     const Sampling& sampling, Picture& picture, Random& random) {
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
      return posterize(picture, static_cast<int>(std::lrint(
                                    most.most_bits -
                                    magnitude.bin / ((magnitude.bins - 1.0) / most.bits_dropped))));
    case Operation::kSolarize: return solarize(picture, 255 * magnitude.between(1, 0));
    case Operation::kAutoContrast: return autocontrast(picture);
    case Operation::kEqualize: return equalize(picture);
    case Operation::kInvert: return invert(picture);
    case Operation::kIdentity: return;
  }
}

// RandAugment (Cubuk and others, 2019) and TrivialAugment (Müller and Hutter, 2021) draw from all
// but the last.
void apply_one(const Extremes& most, Magnitude magnitude, const Sampling& sampling,
               Picture& picture, Random& random) {
  const auto operation = static_cast<Operation>(random.below(static_cast<int>(Operation::kInvert)));
  apply_operation(operation, most, magnitude, sampling, picture, random);
}

Extremes usual_extremes(Size size) {
  constexpr double kShare = 150.0 / 331;
  return {0.3, {kShare * size.width, kShare * size.height}, 30, 0.9, 4};
}

constexpr int kPolicyBins = 10;

}  // namespace

Step make_step(const transforms::RandAugment& augment, ImageSpec& spec) {
  spec.check_has_levels("RandAugment");
  check_range("RandAugment's num_ops", augment.num_ops, 0, 1000);
  check_range("RandAugment's num_magnitude_bins", augment.num_magnitude_bins, 2, kHuge);
  check_range("RandAugment's magnitude", augment.magnitude, 0, augment.num_magnitude_bins - 1);
  const Sampling sampling = spec.sampling("RandAugment", augment.interpolation, augment.fill);
  return [augment, sampling](Picture& picture, Random& random) {
    const Extremes most = usual_extremes(picture.size());
    for (int i = 0; i < augment.num_ops; ++i)
      apply_one(most, {augment.magnitude, augment.num_magnitude_bins}, sampling, picture, random);
  };
}

Step make_step(const transforms::TrivialAugmentWide& augment, ImageSpec& spec) {
  spec.check_has_levels("TrivialAugmentWide");
  check_range("TrivialAugmentWide's num_magnitude_bins", augment.num_magnitude_bins, 2, kHuge);
  const Sampling sampling =
      spec.sampling("TrivialAugmentWide", augment.interpolation, augment.fill);
  return [bins = augment.num_magnitude_bins, sampling](Picture& picture, Random& random) {
    apply_one({0.99, {32, 32}, 135, 0.99, 6}, {random.below(bins), bins}, sampling, picture,
              random);
  };
}

Step make_step(const transforms::AutoAugment& augment, ImageSpec& spec) {
  spec.check_has_levels("AutoAugment");
  const Policy* policy = policy_named(augment.policy);
  if (policy == nullptr)
    fail<ConfigError>("AutoAugment's policy must be 'imagenet', 'cifar10' or 'svhn', not {}.",
                      excerpt(augment.policy));
  const Sampling sampling = spec.sampling("AutoAugment", augment.interpolation, augment.fill);
  return [policy, sampling](Picture& picture, Random& random) {
    for (const auto& [operation, p, bin] : (*policy)[random.below(policy->size())]) {
      if (random.chance(p))
        apply_operation(operation, usual_extremes(picture.size()), {bin, kPolicyBins}, sampling,
                        picture, random);
    }
  };
}

Step make_step(const transforms::AugMix& augment, ImageSpec& spec) {
  using enum Operation;
  check_range("AugMix's severity", augment.severity, 1, kPolicyBins);
  Sampling sampling = spec.sampling("AugMix", augment.interpolation, augment.fill);
  sampling.opencv_border =
      PaddingMode::kConstant;  // It works on tensors, which blend with the fill.
  std::vector operations{kShearX,    kShearY,   kTranslateX,   kTranslateY, kRotate,
                         kPosterize, kSolarize, kAutoContrast, kEqualize};
  if (augment.all_ops)
    operations.insert(operations.end(), {kBrightness, kColor, kContrast, kSharpness});
  const auto apply_any = [operations, sampling, severity = augment.severity](Picture& picture,
                                                                             Random& random) {
    const Extremes most{0.3, {picture.size().width / 3.0, picture.size().height / 3.0}, 30, 0.9, 4,
                        4};
    const Operation operation = operations[random.below(operations.size())];
    apply_operation(operation, most, {random.below(severity), kPolicyBins}, sampling, picture,
                    random);
  };
  return make_aug_mix({augment.mixture_width, augment.chain_depth, augment.alpha}, apply_any, spec);
}

}  // namespace infeed::image
