#pragma once

#include <array>
#include <cstdint>
#include <optional>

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
    return code.length != 0 ? code : decode_long(static_cast<int>(bits >> 48));
  }

  // Calls `visit(code, bits)` for every code of up to `longest` bits, shortest first.
  template <class SampleRef>
  void for_each_code(int longest, SampleRef visit) const {  // NOLINT(misc-no-recursion)
    for (int i = 0; i < code_count_ && codes_[i].length <= longest; ++i) visit(codes_[i], bits_[i]);
  }

 private:
  static constexpr int kShortBits = 9;

  Code decode_long(int sixteen_bits) const;

  std::optional<HuffmanSpec> spec_;
  std::array<Code, 1 << kShortBits> short_codes_{};
  int code_count_ = 0;
  std::array<Code, 256> codes_{};
  std::array<std::uint16_t, 256> bits_{};
  std::array<int, 17> ends_{};           // For each length, one more than its last code.
  std::array<int, 17> index_offsets_{};  // For each length, from a code to its index.
};

// What the next kStepBits bits of a block's AC data mean: up to three coefficients, and perhaps
// the end of the block. Decoding waits on each look-up in turn, so fewer look-ups is all that
// makes it faster. The magnitude of the last coefficient may reach past the bits looked up, so
// it is read from the stream; the others are known here.
struct AcStep {
  static constexpr std::uint8_t kEndsBlock = 64;
  static constexpr std::uint8_t kUndecided = 192;  // A long code, a wide value or 16 zeros.

  std::uint8_t bits = 0;              // Used up, the last magnitude's included.
  std::uint8_t advance = kUndecided;  // Zigzag positions used up, plus perhaps kEndsBlock.
  std::uint16_t pattern = 0;          // Which of those positions are not zero.
  std::array<std::int8_t, 2> known{};
  std::uint8_t known_count = 0;
  std::uint8_t last_mask = 0;  // Of the last magnitude's bits; zero where there is none to read.
};

class AcTable {
 public:
  static constexpr int kStepBits = 11;
  static constexpr int kWidestStepValue = 7;  // Bits of magnitude that always fit an int8.
  static constexpr int kMostBitsPerStep = kStepBits + kWidestStepValue;

  void assign(const HuffmanSpec& spec);

  const HuffmanTable& codes() const { return codes_; }
  const AcStep& step(std::uint64_t bits) const { return steps_[bits >> (64 - kStepBits)]; }

 private:
  void fill(int prefix, const AcStep& before);

  HuffmanTable codes_;
  std::array<AcStep, 1 << kStepBits> steps_{};
};

// The value of a step's last magnitude, at `last_mask + (bits & last_mask)`.
inline constexpr auto kStepValues = [] {
  std::array<std::int8_t, 256> values{};
  for (int size = 1; size <= AcTable::kWidestStepValue; ++size) {
    const int mask = (1 << size) - 1;
    for (int bits = 0; bits <= mask; ++bits) {
      values[mask + bits] = static_cast<std::int8_t>(extend(bits, size));
    }
  }
  return values;
}();

}  // namespace infeed::image::jpeg
