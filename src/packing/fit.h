#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace infeed {

struct FittedRows {
  std::int64_t size() const { return std::ssize(starts) - 1; }
  std::span<const std::uint32_t> operator[](std::int64_t row) const {
    return std::span(items).subspan(starts[row], starts[row + 1] - starts[row]);
  }

  std::vector<std::uint32_t> items;
  std::vector<std::uint32_t> starts{0};  // Of each row, and then the end.
};

// First fit, decreasing (Johnson, 1973), in linear time. Items of no size are left out, and those
// of one size keep their order. Stored states resume by its answers, so they must never change.
FittedRows fit_into_rows(std::vector<std::uint32_t> sizes, std::uint32_t room);

}  // namespace infeed
