#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "image/jpeg/parser.h"

namespace infeed::image::jpeg {

// An AC symbol is a run of zeros and the size of the value after it, in bits. A DC symbol is a
// size.
struct Code {
  constexpr int size(bool is_dc = false) const { return is_dc ? symbol : symbol % 16; }
  constexpr int run() const { return symbol / 16; }
  constexpr bool is_valid() const { return length != 0; }
  constexpr bool is_sixteen_zeros() const { return symbol == 0xF0; }

  std::uint8_t length = 0;
  std::uint8_t symbol = 0;
};

// At least 57 bits of the data from `bit` on, at the top.
[[gnu::always_inline]] inline std::uint64_t peek_bits(const std::uint8_t* data, std::uint64_t bit) {
  return load_big_endian64(data + bit / 8) << bit % 8;
}

constexpr std::uint64_t top_bits(std::uint64_t bits, int count) {
  return bits >> 1 >> (63 - count);
}

// The signed value of the magnitude at the top of `bits` (T.81, figure F.12).
constexpr int signed_value(std::uint64_t bits, int size) {
  const int if_negative = static_cast<int>(bits >> 63) - 1;
  return static_cast<int>(top_bits(bits, size)) - (((1 << size) - 1) & if_negative);
}

// Decodes one symbol at a time.
class HuffmanTable {
 public:
  // Throws DataError unless `spec` is a prefix code. Gives whether it differs from the last one.
  bool assign(const HuffmanSpec& spec);

  // The code at the top of `bits`.
  [[gnu::always_inline]] Code decode(std::uint64_t bits) const {
    const Code code = short_codes_[bits >> (64 - kShortBits)];
    if (code.is_valid()) [[likely]]
      return code;
    const auto top = static_cast<int>(bits >> 48);
    int length = kShortBits + 1;
    for (int i = kShortBits; i < 16; ++i) length += top >= limits_[i] ? 1 : 0;
    return length > 16 ? Code{} : codes_[(top >> (16 - length)) + index_offsets_[length]];
  }

  // The codes, shortest first, and the bits of each.
  std::span<const Code> codes() const { return std::span(codes_).first(code_count_); }
  int bits_of(std::size_t index) const { return bits_[index]; }

 private:
  static constexpr int kShortBits = 8;

  std::optional<HuffmanSpec> spec_;
  std::array<Code, 1 << kShortBits> short_codes_{};
  int code_count_ = 0;
  std::array<Code, 256> codes_{};
  std::array<std::uint16_t, 256> bits_{};
  std::array<int, 16> limits_{};  // For each length, the first 16 bits that begin a longer code.
  std::array<int, 17> index_offsets_{};  // For each length, from a code to its index.
};

}  // namespace infeed::image::jpeg
