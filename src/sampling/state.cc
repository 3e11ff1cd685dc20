#include "sampling/state.h"

#include <fmt/ranges.h>

#include <array>
#include <string>
#include <vector>

#include "base/fail.h"

namespace infeed {

void check_step(std::string_view name, std::int64_t step, std::int64_t last) {
  if (step < 0 || step > last)
    fail<ConfigError>("{} must be from 0 to {}, not {}.", name, last, step);
}

std::string_view name_of(Last last) {
  constexpr std::array kNames{"drop", "pad", "short"};
  return kNames.at(static_cast<std::size_t>(last));
}

void check_version(const LoaderState& saved) {
  if (saved.version < 1 || saved.version > kNewestStateVersion) {
    fail<ConfigError>(
        "The state has format version {}, and this infeed reads up to version {}. Upgrade infeed.",
        saved.version, kNewestStateVersion);
  }
}

void check_same_sequence(const LoaderState& saved, const LoaderState& own) {
  check_version(saved);
  if ((saved.version < 3) != (own.version < 3)) {
    fail<ConfigError>(
        "The state is of {}, but this loader reads {}, in another order. Open the data as it was, "
        "or start again.",
        saved.version < 3 ? "a data set" : "a stream or a blend",
        own.version < 3 ? "a data set" : "a stream or a blend");
  }
  std::vector<std::string> differences;
  const auto compare = [&](std::string_view name, const auto& theirs, const auto& ours) {
    if (theirs != ours)
      differences.push_back(fmt::format("{} is {} in the state and {} here", name, theirs, ours));
  };
  compare("the number of records", saved.records, own.records);
  compare("the data's fingerprint", saved.fingerprint, own.fingerprint);
  compare("global_batch_size", saved.global_batch_size, own.global_batch_size);
  compare("shuffle", saved.shuffle, own.shuffle);
  compare("seed", saved.seed, own.seed);
  compare("lanes", saved.lanes, own.lanes);
  compare("stack", saved.stack, own.stack);
  compare("repeats", saved.repeats, own.repeats);
  const auto weights_of = [](const LoaderState& state) {
    return state.weights.empty() ? "none" : state.weights;
  };
  compare("the weights' fingerprint", weights_of(saved), weights_of(own));
  const auto steps_of = [](const LoaderState& state) {
    return state.steps_per_epoch ? fmt::to_string(*state.steps_per_epoch) : "none";
  };
  compare("steps_per_epoch", steps_of(saved), steps_of(own));
  // Unstacked, these two give the same records at the same steps, and one rank may default to
  // the one where several must use the other.
  const bool same_steps = own.stack == 1 && saved.last != Last::kDrop && own.last != Last::kDrop;
  if (!same_steps) compare("last", name_of(saved.last), name_of(own.last));
  if (!differences.empty()) {
    fail<ConfigError>(
        "The state is of another sequence of batches: {}. Build the loader as it was (on another "
        "number of ranks, with the same global_batch_size, and with the same buckets, tokenizer "
        "and "
        "packing), or start {}.",
        fmt::join(differences, "; "), own.version < 3 ? "an epoch with set_epoch()" : "again");
  }
}

LoaderState state_at(LoaderState sequence, std::int64_t step) {
  check_step("step", step);
  sequence.step = step;
  return sequence;
}

std::int64_t restored_step(const LoaderState& saved, const LoaderState& own) {
  check_same_sequence(saved, own);
  check_step("The state's step", saved.step);
  return saved.step;
}

}  // namespace infeed
