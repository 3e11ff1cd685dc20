#include "packing/fit.h"

#include <algorithm>
#include <numeric>

namespace infeed {

// Filling each row in turn with the largest items that fit gives the same rows as first fit does.
FittedRows fit_into_rows(std::vector<std::uint32_t> sizes, std::uint32_t room) {
  const std::uint32_t largest = sizes.empty() ? 0 : std::ranges::max(sizes);
  std::vector<std::uint32_t> next(largest + 1);  // For each size, in `sorted`.
  for (const std::uint32_t size : sizes) ++next[size];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
  std::vector<std::uint32_t> ends = next;
  std::vector<std::uint32_t> sorted(sizes.size());
  for (std::uint32_t item = 0; item < sizes.size(); ++item) sorted[ends[sizes[item]]++] = item;

  // For each size, one that is no larger and has not been seen to run out.
  std::vector<std::uint32_t> smaller(largest + 1);
  std::iota(smaller.begin(), smaller.end(), 0);
  const auto largest_within = [&](std::uint32_t left) {
    std::uint32_t size = std::min(left, largest);
    while (size > 0 && next[size] == ends[size]) {
      const std::uint32_t below = smaller[std::min(smaller[size], size - 1)];
      size = smaller[size] = below;
    }
    return size;
  };

  FittedRows rows{std::move(sizes)};
  rows.items.clear();
  while (largest_within(room) > 0) {
    for (std::uint32_t left = room, size = 0; (size = largest_within(left)) > 0; left -= size)
      rows.items.push_back(sorted[next[size]++]);
    rows.starts.push_back(rows.items.size());
  }
  return rows;
}

}  // namespace infeed
