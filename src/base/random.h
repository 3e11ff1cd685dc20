#pragma once

#include <array>
#include <cstdint>
#include <utility>

// Counter-based random numbers: a draw depends on its key alone, never on shared state.
// The order of records rests on these functions, so their values must never change.
namespace infeed {

inline constexpr std::uint64_t kGoldenGamma = 0x9E3779B97F4A7C15;

// The finalizer of SplitMix64 (Steele, Lea and Flood, 2014): a bijection that avalanches.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// What a key is for, so that no two uses of one seed draw the same numbers.
enum class Purpose : std::uint64_t {
  kAssignLanes = 1,
  kShuffle,
  kSample,
  kReplace,
  kSplit,
  kMix,
  kDraw,
  kDeal,
  kBlend,
  kPack,
  kBucket,
  kMask,
  kChoose,
  kAudio
};

// Mixes after every part, so that (seed 1, epoch 0) has nothing to do with (seed 0, epoch 1).
template <class... Parts>
constexpr std::uint64_t make_key(Parts... parts) {
  std::uint64_t key = 0;
  ((key = mix(mix(key + kGoldenGamma) ^ static_cast<std::uint64_t>(parts))), ...);
  return key;
}

class Random {
 public:
  explicit Random(std::uint64_t key) : counter_(key) {}

  std::uint64_t bits() { return mix(counter_ += kGoldenGamma); }

  // In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }

  double uniform(const std::array<double, 2>& interval) {
    return uniform(interval[0], interval[1]);
  }

  // In [0, bound).
  template <class Int>
  Int below(Int bound) {
    return static_cast<Int>(static_cast<__uint128_t>(bits()) * static_cast<std::uint64_t>(bound) >>
                            64);
  }

  // From `low` to `high`, both included.
  int between(int low, int high) { return low + below(high - low + 1); }

  bool chance(double probability) { return uniform() < probability; }

 private:
  std::uint64_t counter_;
};

// std::shuffle draws differently in each standard library.
template <class Values>
void shuffle(Values& values, Random& random) {
  for (std::size_t left = values.size(); left > 1; --left)
    std::swap(values[left - 1], values[random.below(left)]);
}

}  // namespace infeed
