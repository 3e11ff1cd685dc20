#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "text/scan.h"
#include "text/unicode.h"

namespace infeed::text {

// How a byte-level tokenizer splits text into words: one of a few regular expressions, written out.
struct SplitRule {
  enum class Family { kGpt2, kLlama3, kO200k };

  // Nothing for any other expression.
  static std::optional<SplitRule> of_pattern(std::string_view pattern);

  // Adds the end of each word.
  void split(std::string_view text, std::vector<std::uint32_t>& ends) const;

  CutRule cut_rule() const {
    return family == Family::kGpt2 ? CutRule::kAroundLineEnds : CutRule::kBetweenWords;
  }

  Family family = Family::kGpt2;
  int digits_of_word = 3;  // GPT-2 has no limit.
  std::uint8_t letters = kLetter;
  bool has_contractions = true;
  bool isolates_digits = false;  // Before the expression is applied.
};

}  // namespace infeed::text
