#include "image/transforms/step.h"

#include <variant>

#include "base/fail.h"

namespace infeed::image {

// NOLINTBEGIN(misc-no-recursion): transforms nest.

template <class Arguments>
Step step_of(const Arguments& arguments, ImageSpec& spec) {
  // Declared here, so that no header has to list the transforms again.
  Step make_step(const Arguments&, ImageSpec&);  // NOLINT(readability-redundant-declaration)
  return make_step(arguments, spec);
}

Step make_step(std::span<const transforms::Transform> transforms, ImageSpec& spec) {
  std::vector<Step> steps;
  steps.reserve(transforms.size());
  for (const transforms::Transform::variant& transform : transforms) {
    steps.push_back(std::visit([&](const auto& own) { return step_of(own, spec); }, transform));
  }
  return [steps](Picture& picture, Random& random) {
    for (const Step& step : steps) step(picture, random);
  };
}

Step make_step(const transforms::RandomApply& apply, ImageSpec& spec) {
  check_range("RandomApply's p", apply.p, 0, 1);
  ImageSpec inside = spec;
  Step steps = make_step(apply.transforms, inside);
  if (inside.scaling != spec.scaling)
    fail<ConfigError>("Normalize cannot be inside a RandomApply. Put it after that.");
  const bool same_size = inside.resizes == spec.resizes || (spec.size && inside.size == spec.size);
  if (apply.p > 0) spec = std::move(inside);
  if (apply.p > 0 && apply.p < 1 && !same_size) spec.resize_at_random("RandomApply");
  return [steps = std::move(steps), p = apply.p](Picture& picture, Random& random) {
    if (random.chance(p)) steps(picture, random);
  };
}

// NOLINTEND(misc-no-recursion)

}  // namespace infeed::image
