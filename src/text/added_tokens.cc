#include "text/added_tokens.h"

#include <algorithm>
#include <map>

#include "text/normalizers.h"

namespace infeed::text {
namespace {

std::map<std::string, std::uint32_t> numbers_of(const std::vector<AddedToken>& tokens) {
  std::map<std::string, std::uint32_t> numbers;
  for (std::uint32_t number = 0; const AddedToken& token : tokens)
    numbers.emplace(token.content, number++);
  numbers.erase("");
  return numbers;
}

}  // namespace

AddedTokens::AddedTokens(std::vector<AddedToken> tokens)
    : tokens_(std::move(tokens)), numbers_(numbers_of(tokens_)) {
  for (const AddedToken& token : tokens_) {
    if (token.content.empty()) continue;
    const TwoBytes start{static_cast<std::uint8_t>(token.content[0]),
                         static_cast<std::uint8_t>(token.content[1])};
    const auto known = std::ranges::find(starts_, start.first, &TwoBytes::first);
    if (known == starts_.end()) {
      starts_.push_back(start);
    } else if (known->second != start.second) {
      known->second = 0;
    }
  }
}

AddedTokens::Match AddedTokens::next(std::string_view text, std::size_t& searched,
                                     std::size_t taken) const {
  for (std::size_t at = searched;
       !starts_.empty() && (at = find_start(text, at, starts_)) < text.size(); ++at) {
    const auto [number, length] = numbers_.longest(Trie::kRoot, text.substr(at));
    if (length == 0) continue;
    const AddedToken& token = tokens_[number];
    Match match{at, searched = at + length, &token};
    if (token.lstrip && at > taken)
      match.begin -= trailing_whitespace(text.substr(taken, at - taken));
    if (token.rstrip) match.end = std::max(taken, searched);
    if (token.rstrip) match.end += leading_whitespace(text.substr(match.end));
    return match;
  }
  return {text.size(), text.size(), nullptr};
}

}  // namespace infeed::text
