#pragma once

#include <array>
#include <string_view>

namespace infeed::image {

// What torchvision's automatic augmentations draw from.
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
  kInvert,
};

struct PolicyStep {
  Operation operation;
  double p;
  int magnitude;  // From 0 to 9.
};

// AutoAugment applies one of these pairs.
using Policy = std::array<std::array<PolicyStep, 2>, 25>;

// Null if there is none.
const Policy* policy_named(std::string_view name);

}  // namespace infeed::image
