#include "image/transforms/step.h"

#include <variant>

#include "base/fail.h"
#include "image/transforms/foreign.h"

namespace infeed::image {

// NOLINTBEGIN(misc-no-recursion): transforms nest.

template <class Arguments>
Step step_of(const Arguments& arguments, ImageSpec& spec) {
  // Declared here, so that no header has to list the transforms again.
  Step make_step(const Arguments&, ImageSpec&);  // NOLINT(readability-redundant-declaration)
  return make_step(arguments, spec);
}

Step make_step(const transforms::Foreign& foreign, ImageSpec& spec) {
  return std::visit([&](const auto& own) { return step_of(own, spec); }, foreign.impl->arguments);
}

Step make_step(std::span<const transforms::Transform> transforms, ImageSpec& spec) {
  std::vector<Step> steps;
  steps.reserve(transforms.size());
  for (const transforms::Transform::variant& transform : transforms) {
    if (!spec.ended_by.empty())
      fail<ConfigError>("{} gives floats in Python, which ends a chain. Put the rest before it.",
                        spec.ended_by);
    steps.push_back(std::visit([&](const auto& own) { return step_of(own, spec); }, transform));
  }
  return [steps](Picture& picture, Random& random) {
    for (const Step& step : steps) step(picture, random);
  };
}

// NOLINTEND(misc-no-recursion)

Step with_probability(std::string_view transform, double p, Step step) {
  check_range(std::string(transform) + "'s p", p, 0, 1);
  return [p, step = std::move(step)](Picture& picture, Random& random) {
    if (random.chance(p)) step(picture, random);
  };
}

std::string_view transform_name(const transforms::Transform& transform) {
  const auto name = []<class Own>(const Own& own) -> std::string_view {
    if constexpr (std::is_same_v<Own, transforms::Foreign>) {
      return std::visit([](const auto& inner) { return inner.kName; }, own.impl->arguments);
    } else {
      return Own::kName;
    }
  };
  return std::visit(name, static_cast<const transforms::Transform::variant&>(transform));
}

}  // namespace infeed::image
