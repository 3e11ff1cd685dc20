#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// Vector kernels that look for places in a text.
namespace infeed::text {

// So many bytes must be readable before and after a text that is cut. Those after it are zeros.
inline constexpr std::size_t kScanPadding = 128;

enum class CutRule {
  kBeforeSpaces,    // Before the first space after a word, and before the last one ahead of a word.
  kBetweenWords,    // Also after ASCII letters and digits, and at the start of a line.
  kAroundLineEnds,  // Also before the last line end ahead of a word, as GPT-2 cuts.
};

// Finds the places from `begin` to `end` at which every splitting rule is sure to end a word, and
// to treat each side as it would alone. It writes their offsets from `begin`, and up to 64 more
// numbers. Gives how many there are.
std::size_t find_cuts(const char* begin, const char* end, CutRule rule, std::uint32_t* cuts);

// The start of a token. Zero stands for any second byte.
struct TwoBytes {
  std::uint8_t first;
  std::uint8_t second;
};

// The first place from `from` on that may begin with one of them, or the text's size.
std::size_t find_start(std::string_view text, std::size_t from, std::span<const TwoBytes> starts);

}  // namespace infeed::text
