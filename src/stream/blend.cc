#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/words.h"
#include "dataset/classes.h"
#include "sampling/state.h"
#include "stream/stream_impl.h"

namespace infeed {
namespace {

std::vector<double> shares_of(std::vector<double> weights, std::size_t parts) {
  if (weights.size() != parts) {
    fail<ConfigError>("The blend has {}, but was given {}. Give it one for each.",
                      counted(static_cast<std::int64_t>(parts), "part"),
                      counted(std::ssize(weights), "weight"));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(total) || total <= 0 || std::ranges::min(weights) < 0) {
    fail<ConfigError>("A blend's weights must be finite, from 0 on and not all 0, but are {}.",
                      weights);
  }
  // Rounded, so that [8, 2] and [0.8, 0.2] are one blend.
  for (double& weight : weights) weight = static_cast<float>(weight / total);
  return weights;
}

}  // namespace

const Dataset& sample_of(const Blend::Part& part) {
  const auto* stream = std::get_if<Stream>(&part);
  return stream != nullptr ? stream->impl().sample() : std::get<Dataset>(part);
}

Blend::Blend(std::vector<Part> parts, const std::vector<double>& weights)
    : parts_(std::move(parts)) {
  if (parts_.empty())
    fail<ConfigError>("blend() was given no parts. Give it a data set or a stream.");
  for (std::size_t number = 0; number < parts_.size(); ++number) {
    if (sample_of(parts_[number]).size() == 0)
      fail<ConfigError>("Part {} of the blend has no records. Leave it out.", number);
  }
  phases_ = {
      {0, shares_of(weights.empty() ? std::vector(parts_.size(), 1.0) : weights, parts_.size())}};
}

Blend Blend::then(std::int64_t step, const std::vector<double>& weights) const {
  if (step <= phases_.back().step || step > kLastStep) {
    fail<ConfigError>("then() needs a step after {}, where the last weights begin, not {}.",
                      phases_.back().step, step);
  }
  Blend longer = *this;
  longer.phases_.push_back({step, shares_of(weights, parts_.size())});
  return longer;
}

std::vector<std::string> Blend::classes() const {
  std::vector<std::vector<std::string>> own;
  own.reserve(parts_.size());
  for (const Part& part : parts_) own.push_back(sample_of(part).classes());
  return MergedClasses(own).names();
}

}  // namespace infeed
