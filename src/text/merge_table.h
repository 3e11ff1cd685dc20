#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace infeed::text {

// From a pair of tokens to the rank of their merge, at one look and with no branch. It is a perfect
// hash (Belazzougui, Botelho and Dietzfelbinger, "Hash, displace, and compress", 2009).
class MergeTable {
 public:
  static constexpr int kIdBits = 21;
  static constexpr std::uint32_t kNoToken = (1 << kIdBits) - 1;  // It merges with nothing.
  static constexpr std::uint32_t kNoRank = (1 << 22) - 1;

  static std::uint64_t pair_of(std::uint64_t left, std::uint64_t right) {
    return left << kIdBits | right;
  }

  // Throws NeedsPython.
  explicit MergeTable(const std::unordered_map<std::uint64_t, std::uint32_t>& ranks);

  std::uint32_t rank(std::uint32_t left, std::uint32_t right) const {
    const std::uint64_t pair = pair_of(left, right);
    const std::uint64_t slot = slots_[slot_of(pair, displacements_[bucket_of(pair)])];
    const std::uint64_t rank = slot - (pair << 22);
    return static_cast<std::uint32_t>(rank < kNoRank ? rank : kNoRank);
  }

 private:
  std::size_t bucket_of(std::uint64_t pair) const {
    return pair * 0x9E3779B97F4A7C15 >> bucket_shift_;
  }
  std::size_t slot_of(std::uint64_t pair, std::uint64_t displacement) const {
    return pair * (0xBF58476D1CE4E5B9 + displacement * 0x94D049BB133111EA) >> slot_shift_;
  }

  int bucket_shift_;
  int slot_shift_;
  std::vector<std::uint16_t> displacements_;
  std::vector<std::uint64_t> slots_;  // The pair, and then the rank.
};

}  // namespace infeed::text
