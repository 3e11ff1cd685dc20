#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// What tokenizers know of each character, exactly as Hugging Face's `tokenizers` knows it.
namespace infeed::text {

enum Trait : std::uint8_t {
  kControl = 1,  // Cleaning removes it.
  kSpace = 2,
  kPunctuation = 4,
  kIdeograph = 8,
  kAccent = 16,  // A nonspacing mark.
  kDecomposes = 32,
  kHasLowerCase = 64,
};

struct Traits {
  std::uint8_t flags;
  std::uint8_t combining_class;
};

// What the splitting rules' regular expressions and NFC ask.
enum Category : std::uint8_t {
  kUpperCase = 1,  // Or title case.
  kLowerCase = 2,
  kCaseless = 4,
  kLetter = kUpperCase | kLowerCase | kCaseless,
  kMark = 8,
  kNumber = 16,
  kWhitespace = 32,
  kDigit = 64,          // As kNumber, but by another version of Unicode.
  kChangedByNfc = 128,  // Or it may be, by what is before it.
};

// The classes of Unicode's annex 29. Those from kSpacingMark on join what is before them.
enum class Grapheme : std::uint8_t {
  kOther,
  kReturn,
  kLineFeed,
  kControl,
  kPrepend,
  kRegion,
  kL,
  kV,
  kT,
  kLv,
  kLvt,
  kPictograph,
  kConsonant,
  kSpacingMark,
  kNonJoiner,
  kExtend,
  kLinker,
  kJoiner,
};

struct Properties {
  std::uint8_t categories;
  Grapheme grapheme;
};

// Both are indexed by code point.
const Traits* all_traits();
const Properties* all_properties();

// Zero if the two do not compose.
char32_t composition_of(char32_t first, char32_t second);

// The bytes of the extended grapheme cluster that a text begins with. It is valid UTF-8.
std::size_t grapheme_length(std::string_view text);

// Of a character that has the trait: its canonical decomposition in full, and its lower case.
std::u32string decomposition_of(char32_t code);
std::u32string lower_case_of(char32_t code);

}  // namespace infeed::text
