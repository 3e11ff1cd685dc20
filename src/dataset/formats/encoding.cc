#include "dataset/formats/encoding.h"

#include <algorithm>
#include <cctype>

#include "base/decode_text.h"
#include "base/fail.h"
#include "base/utf8.h"
#include "base/words.h"

namespace infeed {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::string_view kNotInWindows1252Text = "\x81\x8D\x8F\x90\x9D\xFE\xFF";

// `text` begins with a byte that is not UTF-8.
bool is_likely_in_windows_1252(std::string_view text) {
  if (kNotInWindows1252Text.find(text[0]) != std::string_view::npos) return false;
  const bool letter_follows = text.size() > 1 && std::isalpha(text[1] & 0xFF) != 0;
  if ((text[0] == '\xC2' || text[0] == '\xC3') && !letter_follows) return false;  // Cut UTF-8.
  // Greek, Cyrillic and East Asian encodings have whole words of such bytes.
  const std::string_view run = text.substr(0, 4);
  return run.size() < 4 ||
         !std::ranges::all_of(run, [](unsigned char next) { return next >= 0xB0; });
}

// UTF-16 without a byte-order mark: its ASCII has a zero in every other byte.
std::optional<std::string> encoding_by_zeros(std::string_view head) {
  std::size_t zeros[2] = {};
  for (std::size_t i = 0; i < head.size(); ++i) zeros[i % 2] += head[i] == '\0' ? 1 : 0;
  if (zeros[1] * 8 > head.size() && zeros[0] * 4 < zeros[1]) return "UTF-16LE";
  if (zeros[0] * 8 > head.size() && zeros[1] * 4 < zeros[0]) return "UTF-16BE";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> encoding_to_convert(std::string_view head,
                                               const std::optional<std::string>& given) {
  if (given) {
    std::string name = lower_case(*given);
    std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
    if (name == "utf8" || name == "utf8sig") return std::nullopt;
    return name.starts_with("latin") || name.starts_with("utf") ? name
                                                                : *given;  // As Python spells them.
  }
  if (head.starts_with("\xFF\xFE\0\0"sv) || head.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) return "UTF-16";
  return encoding_by_zeros(head);
}

bool reads_as_windows_1252(Window& window) {
  constexpr int kLookAhead = 4;
  std::int64_t invalid = 0;
  std::int64_t valid = 0;  // A few turn up by chance, as in "É”".
  for (std::int64_t at = 0; at < window.size();) {
    const std::string_view text = window.from(at, kLookAhead);
    const auto ascii =
        std::ranges::find_if(text, [](char byte) { return (byte & 0x80) != 0; }) - text.begin();
    at += ascii;
    if (ascii > 0) continue;
    const auto [code, length] = first_code_point(text);
    if (code == kNotUtf8 && !is_likely_in_windows_1252(text)) return false;
    ++(code == kNotUtf8 ? invalid : valid);
    at += static_cast<std::int64_t>(length);
  }
  return valid * 100 < invalid;
}

void append_windows_1252(std::string_view text, std::string& utf8) {
  thread_local TextDecoder decoder("CP1252");
  if (decoder.decode(text, utf8) < text.size())
    fail<AdvisedError>("it is neither UTF-8 nor Windows-1252. Give open() the file's encoding=");
}

}  // namespace infeed
