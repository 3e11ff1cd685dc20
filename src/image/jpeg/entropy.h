#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "image/jpeg/coefficient_packer.h"
#include "image/jpeg/huffman.h"

// The inner loop of Huffman decoding (T.81, F.2.2), from bits straight to packed coefficients.
namespace infeed::image::jpeg {

// The data is checked for its end once an MCU, so this many readable bytes must follow it: ten
// blocks of 64 codes of 16 + 15 bits, and a look ahead.
inline constexpr int kEntropyPadding = 10 * 64 * 4 + 16;

// A position in entropy-coded data from which the stuffed zeros have been taken out.
struct BitStream {
  const std::uint8_t* data = nullptr;
  std::int64_t position = 0;  // In bits,
  std::int64_t end = 0;       // as is this.
};

// One of the blocks of an MCU.
struct BlockSlot {
  const HuffmanTable* dc = nullptr;
  const AcTable* ac = nullptr;
  std::int16_t* prediction = nullptr;  // The component's last DC.
  RowWriter* row = nullptr;
};

enum class EntropyStatus { kOk, kOutOfData, kBadCode };

EntropyStatus decode_mcus(BitStream& stream, std::span<const BlockSlot> mcu, int count);

}  // namespace infeed::image::jpeg
