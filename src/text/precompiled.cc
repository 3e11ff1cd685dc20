// The table is the bytes of a trie, the trie (a double array, as Darts-clone lays it out), and the
// replacements, each ending in a zero.

#include <array>
#include <cstring>
#include <optional>

#include "base/bytes.h"
#include "base/fail.h"
#include "base/utf8.h"
#include "text/normalizers.h"
#include "text/unicode.h"

namespace infeed::text {
namespace {

class Precompiled {
 public:
  explicit Precompiled(std::string_view table) {
    const std::size_t bytes = table.size() >= 4 ? load<std::uint32_t>(as_bytes(table).data()) : 0;
    if (bytes < 4 || bytes > table.size() - 4 || !is_utf8(table.substr(4 + bytes)))
      fail<ConfigError>("its normalizer's table is damaged. Download it again");
    units_.resize(bytes / 4);
    std::memcpy(units_.data(), &table[4], units_.size() * 4);
    replacements_ = table.substr(4 + bytes);
    for (char letter = ' '; letter < 0x7F; ++letter) is_plain_[letter] = !find({&letter, 1});
  }

  void operator()(std::string_view text, Editor& editor) const {
    const Bytes bytes = as_bytes(text);
    for (std::size_t at = 0; at < text.size();) {
      while (at + 1 < text.size() && is_plain_[bytes[at]] && bytes[at + 1] < 0x80) ++at;
      const std::size_t end = at + grapheme_length(text.substr(at));
      // The library replaces all of a short grapheme by what its first characters become.
      for (std::size_t length = end - at < 6 ? end - at : 0; at < end; length = 0) {
        const std::size_t own = valid_code_point(&text[at]).length;
        const auto found = find(text.substr(at, std::max(length, own)));
        const std::size_t taken = found ? std::max(length, own) : own;
        if (found) editor.replace_in_turn(at, at + taken, *found);
        at += taken;
      }
    }
  }

 private:
  // Of the shortest key that the text begins with.
  std::optional<std::string_view> find(std::string_view text) const {
    const auto unit_at = [&](std::size_t at) { return at < units_.size() ? units_[at] : ~0U; };
    const auto offset_of = [](std::uint32_t unit) { return unit >> 10 << ((unit & 0x200) >> 6); };
    std::size_t at = offset_of(units_[0]);
    for (const std::uint8_t byte : as_bytes(text)) {
      const std::uint32_t unit = unit_at(at ^= byte);
      if (byte == 0 || (unit & 0x800000FF) != byte) break;
      at ^= offset_of(unit);
      if ((unit & 0x100) == 0) continue;
      const std::size_t start = unit_at(at) & 0x7FFFFFFF;
      if (start >= replacements_.size() || is_continuation(replacements_[start])) break;
      return &replacements_[start];
    }
    return std::nullopt;
  }

  std::vector<std::uint32_t> units_;
  std::string replacements_;
  std::array<bool, 256> is_plain_{};
};

}  // namespace

Normalizer precompiled(std::string_view table) { return Precompiled(table); }

}  // namespace infeed::text
