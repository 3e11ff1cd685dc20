#include <algorithm>
#include <numeric>

#include "base/distributions.h"
#include "base/fail.h"
#include "image/transforms/foreign.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

void check_no_scaling(std::string_view transform, const ImageSpec& inside,
                      const ImageSpec& outside) {
  if (inside.scaling != outside.scaling)
    fail<ConfigError>("Normalize cannot be inside a {}. Put it after that.", transform);
  if (inside.traits.crops != outside.traits.crops)
    fail<ConfigError>("FiveCrop and TenCrop cannot be inside a {}. Put them after that.",
                      transform);
}

// Of steps that may also be left out.
void take_optional(std::string_view transform, ImageSpec inside, ImageSpec& spec) {
  const bool same_size = inside.resizes == spec.resizes || (spec.size && inside.size == spec.size);
  spec = std::move(inside);
  if (same_size) return;
  spec.size.reset();
  spec.random_size_by = transform;
}

void check_weights(std::string_view transform, std::span<const double> weights, std::size_t count) {
  if (count == 0 || weights.size() != count) {
    fail<ConfigError>(
        "{} has {} transforms and {} weights. Give it one or more, with a weight for each.",
        transform, count, weights.size());
  }
  for (const double weight : weights)
    check_range(fmt::format("{}'s p", transform), weight, 0, kHuge);
  if (std::ranges::max(weights) == 0) fail<ConfigError>("{}'s weights are all zero.", transform);
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): transforms nest.

std::vector<Step> make_branches(std::string_view transform,
                                std::span<const transforms::Transform> branches, ImageSpec& spec) {
  const ImageSpec before = spec;
  std::vector<Step> steps;
  for (const transforms::Transform& branch : branches) {
    ImageSpec own = before;
    own.traits = spec.traits;
    own.traits.crops = before.traits.crops;
    steps.push_back(make_step({&branch, 1}, own));
    if (steps.size() == 1) spec = own;
    if (own.scaling != spec.scaling || own.normalized != spec.normalized ||
        own.traits.crops != spec.traits.crops)
      fail<ConfigError>(
          "The parts of a {} differ in their Normalize or their FiveCrop. Make them alike.",
          transform);
    const bool neither_resizes = own.resizes == before.resizes && spec.resizes == before.resizes;
    own.patched = own.patched || spec.patched;
    own.resizes = std::max(own.resizes, spec.resizes);
    if (own.size != spec.size || !own.size) {
      own.size.reset();
      if (!neither_resizes) own.random_size_by = transform;
    }
    spec = std::move(own);
  }
  return steps;
}

Step make_step(const transforms::RandomApply& apply, ImageSpec& spec) {
  ImageSpec inside = spec;
  Step steps = with_probability("RandomApply", apply.p, make_step(apply.transforms, inside));
  if (apply.p < 1) check_no_scaling("RandomApply", inside, spec);
  if (apply.p == 1) spec = inside;
  if (apply.p > 0 && apply.p < 1) take_optional("RandomApply", inside, spec);
  return steps;
}

Step make_step(const transforms::RandomChoice& choice, ImageSpec& spec) {
  std::vector<double> weights = choice.p.value_or(std::vector(choice.transforms.size(), 1.0));
  check_weights("RandomChoice", weights, choice.transforms.size());
  return [weights, steps = make_branches("RandomChoice", choice.transforms, spec)](Picture& picture,
                                                                                   Random& random) {
    steps[weighted_choice(weights, random)](picture, random);
  };
}

// The size counts as fixed if two orders agree on it. A third that does not fails at its row.
Step make_step(const transforms::RandomOrder& order, ImageSpec& spec) {
  const ImageSpec before = spec;
  ImageSpec reversed = spec;
  std::vector<Step> steps;
  for (std::size_t i = 0; i < order.transforms.size(); ++i) {
    steps.push_back(make_step({&order.transforms[i], 1}, spec));
    check_no_scaling("RandomOrder", spec, before);
    make_step({&order.transforms[order.transforms.size() - 1 - i], 1}, reversed);
  }
  if (spec.size != reversed.size) spec.resize_at_random("RandomOrder");
  return [steps](Picture& picture, Random& random) {
    std::vector<std::size_t> numbers(steps.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    shuffle(numbers, random);
    for (const std::size_t number : numbers) steps[number](picture, random);
  };
}

Step make_step(const transforms::SomeOf& some, ImageSpec& spec) {
  check_weights("SomeOf", some.weights, some.transforms.size());
  const auto possible =
      std::ranges::count_if(some.weights, [](double weight) { return weight > 0; });
  check_range("The number of operations to draw", some.count, 0,
              some.replaces ? 1000 : static_cast<double>(possible));
  ImageSpec inside = spec;
  std::vector<Step> steps = make_branches("SomeOf", some.transforms, inside);
  check_no_scaling("SomeOf", inside, spec);
  if (inside.patched) make_step(some.transforms, inside);  // Any of them may follow the patch.
  take_optional("SomeOf", inside, spec);
  return [steps, some](Picture& picture, Random& random) {
    std::vector<double> weights = some.weights;
    std::vector<std::size_t> drawn(some.count);
    for (std::size_t& number : drawn) {
      number = weighted_choice(weights, random);
      if (!some.replaces) weights[number] = 0;
    }
    if (some.keeps_order) std::ranges::sort(drawn);
    for (const std::size_t number : drawn) steps[number](picture, random);
  };
}

Step make_step(const transforms::ByRecord& parts, ImageSpec& spec) {
  return [ends = parts.ends, steps = make_branches("ConcatDataset", parts.transforms, spec)](
             Picture& picture, Random& random) {
    const auto end = std::ranges::upper_bound(ends, static_cast<double>(picture.use().record));
    steps.at(end - ends.begin())(picture, random);
  };
}

Step make_step(const transforms::WithOpenCvResize& resizes, ImageSpec& spec) {
  using enum Resampling::Style;
  spec.style = resizes.by_area ? kArea : resizes.shrinks_by_area ? kAreaToShrink : kOpenCv;
  Step steps = make_step(resizes.transforms, spec);
  spec.style.reset();
  return steps;
}

// NOLINTEND(misc-no-recursion)

}  // namespace infeed::image
