#pragma once

#include <array>
#include <cstdint>

#include "image/jpeg/huffman.h"

namespace infeed::image::jpeg {

// Huffman tables small enough for vector registers, for a scan's first component and for the
// others.
//
// Longer codes begin with more ones, and few have more than three bits after their first zero. So
// the index is the exponent and the top of the mantissa of the inverted bits, as a float. An entry
// is advance << 9 | size << 5 | bits, or zero for a code that must be decoded by itself.
struct VectorCodes {
  static constexpr std::size_t kMostFileBytes = 1 << 27;  // So that a lane can count its bits.
  static constexpr int kSizeShift = 5;
  static constexpr int kAdvanceShift = 9;

  void assign(bool is_chroma, const HuffmanTable& dc_codes, const HuffmanTable& ac_codes);

  // [is_chroma][has eight ones or more][index]
  alignas(64) std::array<std::array<std::array<std::uint16_t, 64>, 2>, 2> ac{};
  // [index with two bits of mantissa][is_chroma], of the codes with fewer ones.
  alignas(64) std::array<std::array<std::uint16_t, 2>, 32> dc{};
  int mcu_values = 0;
  int chroma_values = 0;  // Of those.
};

}  // namespace infeed::image::jpeg
