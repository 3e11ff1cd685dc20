#pragma once

#include <bit>
#include <cstddef>
#include <string>
#include <string_view>

namespace infeed {

inline constexpr char32_t kNotUtf8 = 0xFFFFFFFF;

struct CodePoint {
  char32_t code;
  std::size_t length;
};

// Whether the byte is in the middle of a character.
constexpr bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

// Of text that is not empty. A byte that begins no valid sequence (RFC 3629) is kNotUtf8.
inline CodePoint first_code_point(std::string_view text) {
  constexpr CodePoint kInvalid{kNotUtf8, 1};
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const std::size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return kInvalid;
  char32_t code = lead & (0x7F >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xC0) != 0x80) return kInvalid;
    code = code << 6 | (text[i] & 0x3F);
  }
  const bool overlong = code < (length == 2 ? 0x80U : 1U << (5 * length - 4));
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  return overlong || surrogate || code > 0x10FFFF ? kInvalid : CodePoint{code, length};
}

// The same, at a character of text that is known to be valid.
inline CodePoint valid_code_point(const char* at) {
  const auto lead = static_cast<unsigned char>(at[0]);
  const auto low = [&](int index) -> char32_t { return at[index] & 0x3F; };
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xE0) return {(lead & 0x1FU) << 6 | low(1), 2};
  if (lead < 0xF0) return {(lead & 0xFU) << 12 | low(1) << 6 | low(2), 3};
  return {(lead & 7U) << 18 | low(1) << 12 | low(2) << 6 | low(3), 4};
}

// `out` has push_back.
template <class Out>
void append_code_point(char32_t code, Out& out) {
  if (code < 0x80) {
    out.push_back(static_cast<char>(code));
    return;
  }
  const int length = 2 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  out.push_back(static_cast<char>(0xFF00 >> length | code >> 6 * (length - 1)));
  for (int shift = 6 * (length - 2); shift >= 0; shift -= 6) {
    out.push_back(static_cast<char>(0x80 | (code >> shift & 0x3F)));
  }
}

bool is_utf8(std::string_view text);

// "it is not valid UTF-8: byte 0xE9 follows 'caf'", of text that is not.
std::string describe_invalid_utf8(std::string_view text);

}  // namespace infeed
