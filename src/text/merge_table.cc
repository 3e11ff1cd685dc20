#include "text/merge_table.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "text/word_model.h"

namespace infeed::text {

MergeTable::MergeTable(const std::unordered_map<std::uint64_t, std::uint32_t>& ranks) {
  constexpr std::uint64_t kFree = ~std::uint64_t{0};
  slots_.assign(std::bit_ceil(ranks.size() + ranks.size() / 8 + 16), kFree);
  displacements_.resize(slots_.size() / 4);
  slot_shift_ = 64 - std::countr_zero(slots_.size());
  bucket_shift_ = slot_shift_ + 2;

  std::vector<std::vector<std::uint64_t>> buckets(displacements_.size());
  for (const auto& [pair, rank] : ranks) buckets[bucket_of(pair)].push_back(pair);
  std::ranges::sort(buckets, std::greater(), &std::vector<std::uint64_t>::size);
  for (const std::vector<std::uint64_t>& pairs : buckets) {
    if (pairs.empty()) break;
    std::uint16_t& displacement = displacements_[bucket_of(pairs[0])];
    for (std::size_t placed = 0; placed < pairs.size();) {
      std::uint64_t& slot = slots_[slot_of(pairs[placed], displacement)];
      if (slot == kFree) {
        slot = pairs[placed] << 22 | ranks.at(pairs[placed]);
        ++placed;
        continue;
      }
      while (placed > 0) slots_[slot_of(pairs[--placed], displacement)] = kFree;
      require_native(++displacement != 0, "table of merges");
    }
  }
}

}  // namespace infeed::text
