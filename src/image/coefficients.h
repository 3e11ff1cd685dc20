#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <numeric>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "image/staged_image.h"

// The packed coefficients of a JPEG: its quantized DCT coefficients, without loss, in a shape that
// can be entered anywhere and that expands with byte shuffles instead of Huffman codes.
//
// At a plane's offset:
//   u16[64]            quantization steps, row by row
//   u32[rows]          the offset in the image of each row of blocks
//   u16[rows][groups]  the bytes that each group of 8 blocks takes, padded to a multiple of 4
//
// A block:
//   i16                DC << 4 | has_bytes << 3 | n - 1
//   u8[n]              a mask, whose bit i is set if zigzag coefficient i + 1 is stored
//   u8                 only if it has bytes: is_wide << 7 | pairs
//   i8[2 * pairs]      the first of those coefficients
//   u4[]               the others, from -8 to 8, with the low half of a byte first
//
// A wide block has values that do not fit. It ends with
//   u8                 a count
//   {u8, i16}[count]   a position in the block, row by row, and the value that belongs there
namespace infeed::image {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockArea = 64;
inline constexpr int kBlocksPerGroup = 8;
inline constexpr int kDcShift = 4;
inline constexpr unsigned kHasBytes = 8;
inline constexpr unsigned kIsWide = 128;
inline constexpr int kPatchBytes = 3;
inline constexpr int kEmptyBlockBytes = 3;  // All of them zero.
inline constexpr int kLargestBlockBytes = 2 + 8 + 1 + kBlockArea + 1 + kBlockArea * kPatchBytes;

// Kernels read and write whole vectors, so this many bytes follow the last block.
inline constexpr int kCoefficientPadding = 80;

alignas(16) inline constexpr std::array<std::int8_t, 16> kNibbleValues{
    1, 2, 3, 4, 5, 6, 7, 8, -8, -7, -6, -5, -4, -3, -2, -1};

using QuantTable = std::array<std::uint16_t, kBlockArea>;

// The position in the block, row by row, of each coefficient in zigzag order (T.81, figure 5).
inline constexpr auto kZigzagPositions = [] {
  std::array<std::uint8_t, kBlockArea> positions{};
  int next = 0;
  for (int diagonal = 0; diagonal < 2 * kBlockSide - 1; ++diagonal) {
    for (int along = 0; along <= diagonal; ++along) {
      const int row = diagonal % 2 == 1 ? along : diagonal - along;
      const int column = diagonal - row;
      if (row < kBlockSide && column < kBlockSide) {
        positions[next++] = static_cast<std::uint8_t>(row * kBlockSide + column);
      }
    }
  }
  return positions;
}();

constexpr int blocks_in(int samples) { return divide_up(samples, kBlockSide); }
constexpr int groups_in(int samples) { return divide_up(blocks_in(samples), kBlocksPerGroup); }

// One block, taken apart.
struct Block {
  std::int8_t value(unsigned index) const {
    const unsigned nibble = values[pairs + index / 2] >> index % 2 * 4 & 15;
    return index < 2 * pairs ? static_cast<std::int8_t>(values[index]) : kNibbleValues[nibble];
  }

  std::uint64_t mask;
  const std::uint8_t* values;
  std::size_t pairs;
  const std::uint8_t* patches;  // The count and the list, or null unless the block is wide.
  const std::uint8_t* end;
  std::int16_t dc;
};

// What the low bits of a block's head tell. A look-up takes fewer instructions than working it out.
inline constexpr auto kBlockShapes = [] {
  struct {
    std::array<std::uint64_t, 16> masks;
    std::array<std::uint8_t, 16> values_at;
    std::array<std::uint8_t, 16> split_bits;  // Of the byte before the values.
  } shapes{};
  for (unsigned low = 0; low < 16; ++low) {
    shapes.masks[low] = ~std::uint64_t{0} >> (56 - low % 8 * 8);
    shapes.values_at[low] = static_cast<std::uint8_t>(3 + low % 8 + low / kHasBytes);
    shapes.split_bits[low] = low >= kHasBytes ? 0xFF : 0;
  }
  return shapes;
}();

[[gnu::always_inline]] inline Block read_block(const std::uint8_t* at) {
  const std::size_t low = *at % 16;
  const std::uint8_t* const values = at + kBlockShapes.values_at[low];
  Block block{.mask = load<std::uint64_t>(at + 2) & kBlockShapes.masks[low],
              .values = values,
              .pairs = std::size_t{values[-1]} & kBlockShapes.split_bits[low],
              .patches = nullptr,
              .end = nullptr,
              .dc = static_cast<std::int16_t>(load<std::int16_t>(at) >> kDcShift)};
  const std::uint8_t* const end_without_pairs = values + (std::popcount(block.mask) + 1U) / 2;
  if (block.pairs >= kIsWide) [[unlikely]] {
    block.pairs -= kIsWide;
    block.patches = end_without_pairs + block.pairs;
    block.end = block.patches + 1 + *block.patches * kPatchBytes;
  } else {
    block.end = end_without_pairs + block.pairs;
  }
  return block;
}

// Calls `set(position, value)` for each value of a wide block that did not fit.
template <class Set>
void for_each_patch(const std::uint8_t* patches, Set set) {
  const std::uint8_t* patch = patches + 1;
  for (int i = 0; i < *patches; ++i, patch += kPatchBytes) {
    set(*patch, load<std::int16_t>(patch + 1));
  }
}

// Where a plane's tables lie, from the start of the image.
struct PlaneLayout {
  explicit PlaneLayout(const PlaneHeader& plane)
      : groups(groups_in(plane.width)),
        rows(plane.offset + sizeof(QuantTable)),
        group_sizes(rows + sizeof(std::uint32_t) * blocks_in(plane.height)),
        end(round_up(sizes_of_row(blocks_in(plane.height)), sizeof(std::uint32_t))) {}

  std::size_t offset_of_row(int row) const { return rows + sizeof(std::uint32_t) * row; }
  std::size_t sizes_of_row(int row) const {
    return group_sizes + sizeof(std::uint16_t) * groups * row;
  }

  int groups;  // In a row.
  std::size_t rows;
  std::size_t group_sizes;
  std::size_t end;
};

class CoefficientPlane {
 public:
  CoefficientPlane(StagedImage image, const PlaneHeader& plane)
      : image_(image.bytes().data()),
        quant_(reinterpret_cast<const QuantTable*>(image_ + plane.offset)),
        layout_(plane) {}

  const QuantTable& quant() const { return *quant_; }

  const std::uint8_t* group(int row, int index) const {
    const auto* sizes = reinterpret_cast<const std::uint16_t*>(image_ + layout_.sizes_of_row(row));
    return image_ + std::accumulate(sizes, sizes + index,
                                    load<std::uint32_t>(image_ + layout_.offset_of_row(row)));
  }

  [[gnu::always_inline]] const std::uint8_t* seek(int row, int column) const {
    const std::uint8_t* at = group(row, column / kBlocksPerGroup);
    for (int i = 0; i < column % kBlocksPerGroup; ++i) at = read_block(at).end;
    return at;
  }

 private:
  const std::uint8_t* image_;
  const QuantTable* quant_;
  PlaneLayout layout_;
};

}  // namespace infeed::image
