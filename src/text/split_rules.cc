#include "text/split_rules.h"

#include <fmt/format.h>

#include "base/utf8.h"

namespace infeed::text {
namespace {

// Each function takes the place where a part of an expression is to match, and gives where that
// ends.
class Matcher {
 public:
  Matcher(const SplitRule& rule, std::string_view text) : rule_(rule), text_(text) {}

  std::size_t word(std::size_t at) const {
    if (rule_.family == SplitRule::Family::kGpt2) return word_of_gpt2(at);
    const std::size_t end =
        rule_.family == SplitRule::Family::kLlama3 ? letters_of_llama(at) : letters_of_o200k(at);
    if (end > at) return end;
    if (is(at, kNumber)) {
      for (int count = 0; count < rule_.digits_of_word && is(at, kNumber); ++count) at = after(at);
      return at;
    }
    if (const std::size_t start = past_space(at); is_symbol(start)) {
      const char* const tail = rule_.family == SplitRule::Family::kO200k ? "\r\n/" : "\r\n";
      return std::min(text_.find_first_not_of(tail, symbols(start)), text_.size());
    }
    const std::size_t line_end = text_.substr(at, run(at, kWhitespace) - at).find_last_of("\r\n");
    return line_end != std::string_view::npos ? at + line_end + 1 : whitespace(at);
  }

  bool is(std::size_t at, int categories) const {
    return at < text_.size() &&
           (properties_[valid_code_point(&text_[at]).code].categories & categories) != 0;
  }
  std::size_t after(std::size_t at) const {
    return at + std::max(std::countl_one(static_cast<std::uint8_t>(text_[at])), 1);
  }

 private:
  std::size_t run(std::size_t at, int categories) const {
    while (at < text_.size()) {
      const auto [code, length] = valid_code_point(&text_[at]);
      if ((properties_[code].categories & categories) == 0) break;
      at += length;
    }
    return at;
  }
  std::size_t past_space(std::size_t at) const { return at + (text_[at] == ' ' ? 1 : 0); }

  bool is_symbol(std::size_t at) const {
    return at < text_.size() && !is(at, rule_.letters | kNumber | kWhitespace);
  }
  std::size_t symbols(std::size_t at) const {
    while (is_symbol(at)) at = after(at);
    return at;
  }

  // \s+(?!\S)|\s+
  std::size_t whitespace(std::size_t at) const {
    std::size_t end = run(at, kWhitespace);
    if (end == text_.size() || end == after(at)) return end;
    while (is_continuation(text_[--end])) {
    }
    return end;
  }

  std::size_t contraction(std::size_t at) const {
    if (!rule_.has_contractions || at == text_.size() || text_[at] != '\'') return at;
    const bool any_case = rule_.family != SplitRule::Family::kGpt2;
    const auto letter = [&](std::size_t index) {
      return at + index < text_.size() ? text_[at + index] | (any_case ? 0x20 : 0) : 0;
    };
    if (any_case && text_.substr(at + 1).starts_with("\u017F")) return at + 3;  // The long s.
    const int first = letter(1);
    if (first == 's' || first == 't' || first == 'm' || first == 'd') return at + 2;
    const bool has_two =
        first == 'l' ? letter(2) == 'l' : (first == 'r' || first == 'v') && letter(2) == 'e';
    return has_two ? at + 3 : at;
  }

  std::size_t word_of_gpt2(std::size_t at) const {
    if (const std::size_t end = contraction(at); end > at) return end;
    const std::size_t start = past_space(at);
    if (is(start, kLetter)) return run(start, kLetter);
    if (is(start, kNumber)) return run(start, kNumber);
    return is_symbol(start) ? symbols(start) : whitespace(at);
  }

  // [^\r\n\p{L}\p{N}]?
  std::size_t past_prefix(std::size_t at) const {
    return text_[at] == '\r' || text_[at] == '\n' || is(at, kLetter | kNumber) ? at : after(at);
  }

  std::size_t letters_of_llama(std::size_t at) const {
    if (const std::size_t end = contraction(at); end > at) return end;
    const std::size_t start = is(at, rule_.letters) ? at : past_prefix(at);
    return is(start, rule_.letters) ? run(start, rule_.letters) : at;
  }

  // Capitals, and then at least one small letter. Marks and letters without case are both.
  std::size_t ending_in_small(std::size_t start) const {
    std::size_t at = start;
    std::size_t end = start;
    for (; is(at, kUpperCase | kCaseless | kMark); at = after(at))
      end = is(at, kUpperCase) ? end : after(at);
    return is(at, kLowerCase) ? run(at, kLowerCase | kCaseless | kMark) : end;
  }

  std::size_t letters_of_o200k(std::size_t at) const {
    const std::size_t start = past_prefix(at);
    if (const std::size_t end = ending_in_small(start); end > start) return contraction(end);
    if (is(at, kMark)) return contraction(start);
    return is(start, kUpperCase) ? contraction(run(start, kUpperCase)) : at;
  }

  const SplitRule& rule_;
  std::string_view text_;
  const Properties* properties_ = all_properties();
};

}  // namespace

std::optional<SplitRule> SplitRule::of_pattern(std::string_view pattern) {
  constexpr const char* kContractions = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
  constexpr const char* kPrefix = R"([^\r\n\p{L}\p{N}]?)";
  constexpr const char* kSpaces = R"(\s*[\r\n]+|\s+(?!\S)|\s+)";
  if (pattern == R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)")
    return SplitRule();
  for (const auto& [digits, numbers] : {std::pair(1, R"(\p{N})"), std::pair(3, R"(\p{N}{1,3})")}) {
    for (const bool is_variant : {false, true}) {
      if (pattern == fmt::format(R"({}|{}{}+|{}| ?[^\s\p{{L}}{}\p{{N}}]+[\r\n]*|{})", kContractions,
                                 kPrefix, is_variant ? R"([\p{L}\p{M}])" : R"(\p{L})", numbers,
                                 is_variant ? R"(\p{M})" : "", kSpaces))
        return SplitRule{Family::kLlama3, digits,
                         static_cast<std::uint8_t>(is_variant ? kLetter | kMark : kLetter)};
      if (pattern ==
          fmt::format(R"({0}{1}*{2}+{3}|{0}{1}+{2}*{3}|{4}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{5})",
                      kPrefix, R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])", R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])",
                      is_variant ? "" : fmt::format("{}?", kContractions), numbers, kSpaces))
        return SplitRule{Family::kO200k, digits, kLetter, !is_variant};
    }
  }
  return std::nullopt;
}

void SplitRule::split(std::string_view text, std::vector<std::uint32_t>& ends) const {
  const Matcher whole(*this, text);
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = isolates_digits ? at : text.size();
    while (end < text.size() && !whole.is(end, kDigit)) end = whole.after(end);
    const Matcher matcher(*this, text.substr(0, end > at ? end : (end = whole.after(at))));
    while (at < end) ends.push_back(static_cast<std::uint32_t>(at = matcher.word(at)));
  }
}

}  // namespace infeed::text
