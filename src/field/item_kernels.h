#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Vector kernels from a row's items to its tensors, whose numbers have `size` bytes: 2, 4 or 8.
namespace infeed {

inline constexpr int kIgnoredLabel = -100;  // As torch's losses have it.

// A token in a language model's entry: its id, and these flags.
using Item = std::uint32_t;
inline constexpr Item kHasNoLoss = Item{1} << 31;
inline constexpr Item kContinuesWord = Item{1} << 30;
inline constexpr Item kIdOfItem = kContinuesWord - 1;

void write_ids(std::span<const Item> items, std::size_t size, std::byte* out);
void write_labels(std::span<const Item> items, std::size_t size, std::byte* out);

// `first`, and then each `step` more.
void write_sequence(std::int32_t first, std::int32_t step, std::size_t count, std::size_t size,
                    std::byte* out);

}  // namespace infeed
