#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace infeed {

// Up to `count` lengths, in order, with which rows of those lengths have the least padding. They
// are multiples of 8 up to 128 and of 128 from there, as a TPU likes them, or else `limit`.
std::vector<std::int64_t> choose_buckets(std::span<const std::uint32_t> lengths, int count,
                                         std::int64_t limit);

}  // namespace infeed
