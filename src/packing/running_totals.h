#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace infeed {

// Finds a place in items that are laid end to end. It keeps only every eighth total, a byte for
// each item, and so asks for the sizes again.
class RunningTotals {
 public:
  struct Place {
    std::int64_t item;
    std::int64_t offset;  // Within it.
  };

  void add(std::int64_t size) {
    if (items_++ % kSpacing == 0) totals_.push_back(total_);
    total_ += size;
  }

  std::int64_t total() const { return total_; }

  // Of an offset that is below the total.
  template <class SizeOf>
  Place find(std::int64_t offset, SizeOf size_of) const {
    const auto start = std::ranges::upper_bound(totals_, offset) - 1;
    Place place{(start - totals_.begin()) * kSpacing, offset - *start};
    for (std::int64_t size = 0; place.offset >= (size = size_of(place.item)); ++place.item)
      place.offset -= size;
    return place;
  }

 private:
  static constexpr std::int64_t kSpacing = 8;

  std::vector<std::int64_t> totals_;
  std::int64_t items_ = 0;
  std::int64_t total_ = 0;
};

}  // namespace infeed
