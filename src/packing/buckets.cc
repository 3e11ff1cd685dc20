#include "packing/buckets.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/arithmetic.h"

namespace infeed {

std::vector<std::int64_t> choose_buckets(std::span<const std::uint32_t> lengths, int count,
                                         std::int64_t limit) {
  std::map<std::int64_t, std::int64_t> histogram;
  for (const std::int64_t length : lengths)
    ++histogram[std::min(round_up(length, length <= 128 ? 8 : 128), limit)];
  std::vector<std::int64_t> bounds;
  std::vector<std::int64_t> rows_before{0};
  for (const auto& [bound, rows] : histogram) {
    bounds.push_back(bound);
    rows_before.push_back(rows_before.back() + rows);
  }

  // For each number of the first bounds, the best way so far to cover their rows.
  struct Cover {
    std::int64_t tokens = std::numeric_limits<std::int64_t>::max() / 2;
    std::vector<std::int64_t> buckets{};
  };
  std::vector<Cover> best(bounds.size() + 1);
  best[0].tokens = 0;
  for (int round = 0; round < count; ++round) {
    for (std::size_t end = bounds.size(); end > 0; --end) {
      const auto tokens_from = [&](std::size_t begin) {
        return best[begin].tokens + (rows_before[end] - rows_before[begin]) * bounds[end - 1];
      };
      std::size_t begin = 0;
      for (std::size_t other = 1; other < end; ++other)
        begin = tokens_from(other) < tokens_from(begin) ? other : begin;
      best[end] = {tokens_from(begin), best[begin].buckets};
      best[end].buckets.push_back(bounds[end - 1]);
    }
  }
  return best.back().buckets;
}

}  // namespace infeed
