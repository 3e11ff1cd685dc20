#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "image/coefficients.h"

// Controls for byte shuffles, in which a byte with its high bit set selects zero.
namespace infeed::image {

inline constexpr std::uint8_t kSelectZero = 0x80;

// For each mask byte, what moves packed values to the positions of its set bits.
alignas(64) inline constexpr auto kSpreadControls = [] {
  std::array<std::array<std::uint8_t, 8>, 256> controls{};
  for (int mask = 0; mask < 256; ++mask) {
    std::uint8_t next = 0;
    for (int bit = 0; bit < 8; ++bit) {
      controls[mask][bit] = (mask >> bit & 1) != 0 ? next++ : kSelectZero;
    }
  }
  return controls;
}();

// The reverse: what moves the values at its set bits together.
alignas(64) inline constexpr auto kGatherControls = [] {
  std::array<std::array<std::uint8_t, 8>, 256> controls{};
  for (int mask = 0; mask < 256; ++mask) {
    for (std::uint8_t bit = 0, next = 0; bit < 8; ++bit) {
      if ((mask >> bit & 1) != 0) controls[mask][next++] = bit;
    }
  }
  return controls;
}();

// A vector from here selects its first lanes.
alignas(64) inline constexpr auto kOnesThenZeros = [] {
  std::array<std::uint8_t, std::size_t{2} * kBlockArea> lanes{};
  std::fill_n(lanes.begin(), kBlockArea, 0xFF);
  return lanes;
}();

// What a quarter of the spread values gives to a pair of rows. The upper row goes to the even
// bytes and the lower to the odd, from where shifts widen each to 16 bits.
struct ZigzagControl {
  alignas(16) std::array<std::uint8_t, 16> bytes;
  bool used;
};

// [pair of rows][quarter]
inline constexpr auto kZigzagControls = [] {
  std::array<std::array<ZigzagControl, 4>, 4> controls{};
  for (auto& pair : controls) {
    for (ZigzagControl& control : pair) control.bytes.fill(kSelectZero);
  }
  for (int spread = 0; spread < kBlockArea - 1; ++spread) {
    const int row = kZigzagPositions[spread + 1] / 8;
    const int column = kZigzagPositions[spread + 1] % 8;
    ZigzagControl& control = controls[row / 2][spread / 16];
    control.bytes[column * 2 + row % 2] = static_cast<std::uint8_t>(spread % 16);
    control.used = true;
  }
  return controls;
}();

// The same for a permutation of two whole blocks, which gives two pairs of rows of both.
alignas(64) inline constexpr auto kZigzagOfTwoBlocks = [] {
  std::array<std::array<std::uint8_t, kBlockArea>, 2> controls{};
  for (int block = 0; block < 2; ++block) {
    for (int zigzag = 0; zigzag < kBlockArea; ++zigzag) {
      const int row = kZigzagPositions[zigzag] / 8;
      const int column = kZigzagPositions[zigzag] % 8;
      // The DC takes the last of the spread values, which is zero.
      controls[row / 4][row / 2 % 2 * 32 + block * 16 + column * 2 + row % 2] =
          static_cast<std::uint8_t>(block * kBlockArea + (zigzag + kBlockArea - 1) % kBlockArea);
    }
  }
  return controls;
}();

}  // namespace infeed::image
