#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace infeed::text {

// What SentencePiece writes for a space.
inline constexpr std::string_view kSpaceMark = "\u2581";

// One that is found in the text before that is split. The names are those of tokenizer.json.
struct AddedToken {
  std::string content;
  std::uint32_t id = 0;
  bool special = true;
  bool normalized = false;
  bool lstrip = false;
  bool rstrip = false;
  bool single_word = false;
};

struct Vocabulary {
  // How its tokens stand for text.
  enum class Spelling { kPlain, kWordPiece, kByteLevel };

  std::optional<std::uint32_t> find(const std::string& token) const;
  std::uint32_t largest_id() const;

  // For each id, the bytes that it shows as in a text.
  std::unordered_map<std::uint32_t, std::string> texts() const;

  std::unordered_map<std::string, std::uint32_t> tokens{};
  std::vector<AddedToken> added{};
  Spelling spelling = Spelling::kPlain;
};

// The bytes of a token in GPT-2's alphabet, which has a printable character for each byte.
std::optional<std::string> bytes_of_token(std::string_view token);

// SentencePiece's token for a byte, such as "<0x0A>".
std::string byte_token(int byte);

// With spaces in place of the marks for them.
std::string with_spaces(std::string token);

}  // namespace infeed::text
