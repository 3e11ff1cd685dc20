#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "image/jpeg/parser.h"

namespace infeed::image::jpeg {

struct Code {
  std::uint8_t length = 0;  // Zero where the bits begin no code.
  std::uint8_t symbol = 0;
};

// The signed value of `size` magnitude bits (T.81, figure F.12).
constexpr int extend(int bits, int size) {
  const int mask = (1 << size) - 1;
  return bits > mask >> 1 ? bits : bits - mask;
}

// Decodes one symbol at a time.
class HuffmanTable {
 public:
  // Throws DataError unless `spec` is a prefix code. Gives whether it differs from the last one.
  bool assign(const HuffmanSpec& spec);

  // The code at the top of `bits`.
  [[gnu::always_inline]] Code decode(std::uint64_t bits) const {
    const Code code = short_codes_[bits >> (64 - kShortBits)];
    if (code.length != 0) [[likely]]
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
