#include "text/unicode.h"

#include <algorithm>
#include <span>

#include "base/utf8.h"

namespace infeed::text {
namespace {

// It lasts until the next one begins.
struct Run {
  char32_t first;
  std::uint8_t flags;
  std::uint8_t kind;
};

struct Composition {
  char32_t first;
  char32_t second;
  char32_t composed;
};

struct Mapping {
  char32_t from;
  char32_t to[5];  // Ends with a zero.
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#include "text/unicode_tables.inc"
#pragma GCC diagnostic pop

std::u32string mapped(std::span<const Mapping> table, char32_t code) {
  return std::ranges::lower_bound(table, code, {}, &Mapping::from)->to;
}

// Never destroyed, since threads may outlive main().
template <class Entry, class Kind>
const Entry* expanded(std::span<const Run> runs) {
  auto* entries = new Entry[0x110000];
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::fill(entries + runs[i].first,
              entries + (i + 1 < runs.size() ? runs[i + 1].first : 0x110000),
              Entry{runs[i].flags, static_cast<Kind>(runs[i].kind)});
  }
  return entries;
}

bool continues_syllable(Grapheme before, Grapheme next) {
  using enum Grapheme;
  if (before == kL) return next == kL || next == kV || next == kLv || next == kLvt;
  if (before == kLv || before == kV) return next == kV || next == kT;
  return (before == kLvt || before == kT) && next == kT;
}

}  // namespace

const Traits* all_traits() {
  static const Traits* const kTraits = expanded<Traits, std::uint8_t>(kRuns);
  return kTraits;
}

const Properties* all_properties() {
  static const Properties* const kProperties = expanded<Properties, Grapheme>(kPropertyRuns);
  return kProperties;
}

char32_t composition_of(char32_t first, char32_t second) {
  if (first - 0x1100 < 19 && second - 0x1161 < 21)
    return 0xAC00 + (first - 0x1100) * 588 + (second - 0x1161) * 28;
  if (first - 0xAC00 < 11172 && (first - 0xAC00) % 28 == 0 && second - 0x11A8 < 27)
    return first + second - 0x11A7;
  const auto pair_of = [](const Composition& one) { return std::pair(one.first, one.second); };
  const auto* found =
      std::ranges::lower_bound(kCompositions, std::pair(first, second), {}, pair_of);
  return found != std::end(kCompositions) && pair_of(*found) == std::pair(first, second)
             ? found->composed
             : 0;
}

std::size_t grapheme_length(std::string_view text) {
  using enum Grapheme;
  const Properties* const properties = all_properties();
  const auto is_control = [](Grapheme kind) {
    return kind >= kReturn && kind <= Grapheme::kControl;
  };
  Grapheme before = kOther;
  Grapheme base = kOther;  // The last that is no extension.
  bool is_linked = false;  // Whether a consonant may follow.
  bool is_flag = false;
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, length] = valid_code_point(&text[at]);
    const Grapheme next = properties[code].grapheme;
    const bool joins =
        is_control(before) || is_control(next)
            ? before == kReturn && next == kLineFeed
            : next >= kSpacingMark || before == kPrepend || continues_syllable(before, next) ||
                  (next == kConsonant && is_linked) ||
                  (next == kPictograph && before == kJoiner && base == kPictograph) ||
                  (next == kRegion && before == kRegion && !is_flag);
    if (at > 0 && !joins) return at;
    is_flag = next == kRegion && before == kRegion;
    if (next < kNonJoiner || (next == kNonJoiner && base == kConsonant) ||
        (before == kJoiner && base == kPictograph))
      base = next;
    is_linked = base == kConsonant && (next == kLinker || (is_linked && next > kNonJoiner));
    before = next;
    at += length;
  }
  return text.size();
}

std::u32string decomposition_of(char32_t code) {
  // Hangul syllables, by the Unicode Standard's section 3.12.
  if (code < 0xAC00 || code > 0xD7A3) return mapped(kDecompositions, code);
  const char32_t syllable = code - 0xAC00;
  std::u32string letters{0x1100 + syllable / 588, 0x1161 + syllable % 588 / 28};
  if (syllable % 28 != 0) letters.push_back(0x11A7 + syllable % 28);
  return letters;
}

std::u32string lower_case_of(char32_t code) { return mapped(kLowerCases, code); }

}  // namespace infeed::text
