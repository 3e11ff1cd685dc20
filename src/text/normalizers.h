#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/aligned_text.h"

// Those of `tokenizers`, under its names.
namespace infeed::text {

// The text is not empty.
using Normalizer = std::function<void(std::string_view text, Editor& editor)>;

Normalizer nfc();
Normalizer prepend(std::string prefix);
Normalizer replace(std::string pattern, std::string content);  // The pattern is not empty.
Normalizer replace_runs_of_spaces(std::string content);        // Of two or more.
Normalizer strip(bool left, bool right);

// SentencePiece's table of replacements, as bytes. Throws ConfigError with the cause.
Normalizer precompiled(std::string_view table);

AlignedText normalized(const std::vector<Normalizer>& steps, AlignedText text,
                       std::array<AlignedBuffer, 2>& buffers);

// The bytes of white space at either end.
std::size_t leading_whitespace(std::string_view text);
std::size_t trailing_whitespace(std::string_view text);

}  // namespace infeed::text
