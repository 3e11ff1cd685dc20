#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "base/random.h"

namespace infeed {

// The position of `index` in the permutation of [0, size) that `key` chooses, in constant time and
// memory: a Feistel network over the next power of two, applied until it lands inside the range
// (Black and Rogaway, "Ciphers with Arbitrary Finite Domains", 2002).
constexpr std::int64_t permute(std::int64_t index, std::int64_t size, std::uint64_t key) {
  constexpr int kRounds = 8;
  constexpr int kFewestBits = 8;  // Narrower halves favour some permutations over others.
  const int bits = std::max<int>(std::bit_width(static_cast<std::uint64_t>(size - 1)), kFewestBits);
  auto value = static_cast<std::uint64_t>(index);
  do {
    int low_bits = bits / 2;
    int high_bits = bits - low_bits;
    for (std::uint64_t round = 1; round <= kRounds; ++round) {
      const std::uint64_t low = value & ((std::uint64_t{1} << low_bits) - 1);
      const std::uint64_t noise = mix((key + round * kGoldenGamma) ^ low) >> (64 - high_bits);
      value = low << high_bits | ((value >> low_bits) ^ noise);
      std::swap(low_bits, high_bits);
    }
  } while (value >= static_cast<std::uint64_t>(size));
  return static_cast<std::int64_t>(value);
}

}  // namespace infeed
