#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "image/staged_image.h"

// The packed coefficients of a JPEG: its quantized DCT coefficients, without loss, in a shape that
// can be entered anywhere and that expands with byte shuffles instead of Huffman codes.
//
// At a plane's offset:
//   u16[64]           quantization steps, row by row
//   u32[rows][marks]  for each row of blocks, the offset in the image of every 8th block, and
//                     last of the row's end
//
// A block:
//   i16               DC << 4 | n, where n is 0 to 8, or 9 for a wide block
//   u8[n]             bit i is set if zigzag coefficient i + 1 is not zero; high zero bytes are cut
//   i8[bits set]      those coefficients
//
// A wide block has values that do not fit. It has all 8 mask bytes, and ends with
//   u8                a count
//   {u8, i16}[count]  a position in the block, row by row, and the value that belongs there
namespace infeed::image {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockArea = 64;
inline constexpr int kBlocksPerMark = 8;
inline constexpr int kLengthBits = 4;
inline constexpr int kWideBlock = 9;
inline constexpr int kPatchBytes = 3;
inline constexpr int kLargestBlockBytes = 2 + 8 + 63 + 1 + kBlockArea * kPatchBytes;

// Kernels read whole vectors, so this many bytes follow the last block.
inline constexpr int kCoefficientPadding = 80;

using QuantTable = std::array<std::uint16_t, kBlockArea>;

// The position in the block, row by row, of each coefficient in zigzag order (ITU-T T.81, figure
// 5).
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
constexpr int marks_per_row(int width) { return divide_up(blocks_in(width), kBlocksPerMark) + 1; }

// One block, taken apart.
struct Block {
  std::uint64_t mask;
  const std::uint8_t* values;
  const std::uint8_t* patches;  // The count and the list, or null unless the block is wide.
  const std::uint8_t* end;
  std::int16_t dc;
};

[[gnu::always_inline]] inline Block read_block(const std::uint8_t* at) {
  const auto head = load<std::int16_t>(at);
  const int length = head & ((1 << kLengthBits) - 1);
  Block block{.mask = load<std::uint64_t>(at + 2),
              .values = at + 2 + length,
              .patches = nullptr,
              .end = nullptr,
              .dc = static_cast<std::int16_t>(head >> kLengthBits)};
  if (length == kWideBlock) [[unlikely]] {
    block.values = at + 2 + 8;
    block.patches = block.values + std::popcount(block.mask);
    block.end = block.patches + 1 + *block.patches * kPatchBytes;
  } else {
    // Two shifts, because one of 64 bits would be undefined.
    block.mask &= (std::uint64_t{1} << 4 * length << 4 * length) - 1;
    block.end = block.values + std::popcount(block.mask);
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

class CoefficientPlane {
 public:
  CoefficientPlane(StagedImage image, const PlaneHeader& plane)
      : image_(image.bytes().data()),
        quant_(reinterpret_cast<const QuantTable*>(image_ + plane.offset)),
        marks_(reinterpret_cast<const std::uint32_t*>(quant_ + 1)),
        marks_per_row_(marks_per_row(plane.width)) {}

  const QuantTable& quant() const { return *quant_; }

  const std::uint8_t* mark(int row, int index) const {
    return image_ + marks_[row * marks_per_row_ + index];
  }

  [[gnu::always_inline]] const std::uint8_t* seek(int row, int column) const {
    const std::uint8_t* at = mark(row, column / kBlocksPerMark);
    for (int i = 0; i < column % kBlocksPerMark; ++i) at = read_block(at).end;
    return at;
  }

 private:
  const std::uint8_t* image_;
  const QuantTable* quant_;
  const std::uint32_t* marks_;
  int marks_per_row_;
};

}  // namespace infeed::image
