#include "text/vocabulary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/utf8.h"

namespace infeed::text {

std::optional<std::uint32_t> Vocabulary::find(const std::string& token) const {
  if (const auto found = std::ranges::find(added, token, &AddedToken::content);
      found != added.end())
    return found->id;
  const auto found = tokens.find(token);
  return found != tokens.end() ? std::optional(found->second) : std::nullopt;
}

std::uint32_t Vocabulary::largest_id() const {
  std::uint32_t largest = 0;
  for (const auto& [token, id] : tokens) largest = std::max(largest, id);
  for (const AddedToken& token : added) largest = std::max(largest, token.id);
  return largest;
}

std::unordered_map<std::uint32_t, std::string> Vocabulary::texts() const {
  std::unordered_map<std::uint32_t, std::string> all;
  for (const auto& [token, id] : tokens) {
    if (spelling == Spelling::kWordPiece) {
      all[id] = token.starts_with("##") ? token.substr(2) : " " + token;
    } else {
      all[id] = spelling == Spelling::kByteLevel ? bytes_of_token(token).value_or(token)
                                                 : with_spaces(token);
    }
  }
  for (int byte = 0; spelling == Spelling::kPlain && byte < 256; ++byte) {
    if (const auto found = tokens.find(byte_token(byte)); found != tokens.end())
      all[found->second] = static_cast<char>(byte);
  }
  for (const AddedToken& token : added)
    all[token.id] = (spelling == Spelling::kWordPiece ? " " : "") + with_spaces(token.content);
  return all;
}

std::optional<std::string> bytes_of_token(std::string_view token) {
  static constexpr auto kBytes = [] {
    std::array<int, 324> bytes{};
    bytes.fill(-1);
    for (int byte = 0, next = 256; byte < 256; ++byte)
      bytes[(byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD) ? byte : next++] = byte;
    return bytes;
  }();
  std::string bytes;
  while (!token.empty()) {
    const auto [code, length] = first_code_point(token);
    if (code >= kBytes.size() || kBytes[code] < 0) return std::nullopt;
    bytes += static_cast<char>(kBytes[code]);
    token.remove_prefix(length);
  }
  return bytes;
}

std::string byte_token(int byte) { return fmt::format("<0x{:02X}>", byte); }

std::string with_spaces(std::string token) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < token.size(); ++kept) {
    const bool is_mark = std::string_view(token).substr(at).starts_with(kSpaceMark);
    token[kept] = is_mark ? ' ' : token[at];
    at += is_mark ? kSpaceMark.size() : 1;
  }
  token.resize(kept);
  return token;
}

}  // namespace infeed::text
