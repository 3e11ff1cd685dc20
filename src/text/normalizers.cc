#include "text/normalizers.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/utf8.h"
#include "text/unicode.h"

namespace infeed::text {
namespace {

std::size_t end_of_ascii(std::string_view text, std::size_t at) {
  const std::uint8_t* bytes = as_bytes(text).data();
  while (at + 8 <= text.size() && (load<std::uint64_t>(bytes + at) & 0x8080808080808080) == 0)
    at += 8;
  while (at < text.size() && bytes[at] < 0x80) ++at;
  return at;
}

// The Unicode Standard's section 3.11.
std::string composed(std::string_view text) {
  const Traits* const traits = all_traits();
  const auto class_of = [&](char32_t code) { return traits[code].combining_class; };
  std::u32string codes;
  while (!text.empty()) {
    const auto [code, length] = first_code_point(text);
    (traits[code].flags & kDecomposes) != 0 ? codes += decomposition_of(code) : codes += code;
    text.remove_prefix(length);
  }
  for (auto run = codes.begin(); run != codes.end();) {
    const auto end = std::ranges::find(run + 1, codes.end(), 0, class_of);
    std::ranges::stable_sort(std::exchange(run, end), end, {}, class_of);
  }
  std::size_t kept = 0;
  std::size_t starter = std::u32string::npos;
  for (const char32_t code : codes) {
    const bool reaches = starter != std::u32string::npos &&
                         (starter + 1 == kept || class_of(codes[kept - 1]) < class_of(code));
    if (const char32_t both = reaches ? composition_of(codes[starter], code) : 0) {
      codes[starter] = both;
      continue;
    }
    if (class_of(code) == 0) starter = kept;
    codes[kept++] = code;
  }
  std::string result;
  for (std::size_t i = 0; i < kept; ++i) append_code_point(codes[i], result);
  return result;
}

// Composes only the stretches that fail the quick check of Unicode's annex 15.
void compose_where_needed(std::string_view text, Editor& editor) {
  const Traits* const traits = all_traits();
  const Properties* const properties = all_properties();
  std::size_t start = 0;  // Of the last character that nothing before it can affect.
  bool is_unsure = false;
  const auto begin_stretch = [&](std::size_t at) {
    if (std::exchange(is_unsure, false))
      editor.replace_in_turn(start, at, composed(text.substr(start, at - start)));
    start = at;
  };
  std::uint8_t last_class = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, length] = valid_code_point(&text[at]);
    const std::uint8_t own_class = traits[code].combining_class;
    if ((properties[code].categories & kChangedByNfc) != 0 ||
        (own_class != 0 && own_class < last_class)) {
      is_unsure = true;
    } else if (own_class == 0) {
      begin_stretch(at);
    }
    last_class = own_class;
    at += length;
    if (code < 0x80) start = (at = end_of_ascii(text, at)) - 1;
  }
  begin_stretch(text.size());
}

bool begins_with_whitespace(std::string_view text) {
  return (all_properties()[first_code_point(text).code].categories & kWhitespace) != 0;
}

}  // namespace

Normalizer nfc() { return compose_where_needed; }

Normalizer prepend(std::string prefix) {
  return [prefix = std::move(prefix)](std::string_view /*text*/, Editor& editor) {
    editor.replace(0, 0, prefix, 0);
  };
}

Normalizer replace(std::string pattern, std::string content) {
  return [pattern = std::move(pattern), content = std::move(content)](std::string_view text,
                                                                      Editor& editor) {
    for (std::size_t at = 0; (at = text.find(pattern, at)) != std::string_view::npos;
         at += pattern.size())
      editor.replace(at, at + pattern.size(), content, at + pattern.size() - 1);
  };
}

Normalizer replace_runs_of_spaces(std::string content) {
  return [content = std::move(content)](std::string_view text, Editor& editor) {
    for (std::size_t at = 1; at < text.size(); ++at) {
      if (load<std::uint16_t>(&as_bytes(text)[at - 1]) != 0x2020) continue;
      const std::size_t end = std::min(text.find_first_not_of(' ', at), text.size());
      editor.replace(at - 1, end, content, end - 1);
      at = end;
    }
  };
}

Normalizer strip(bool left, bool right) {
  return [=](std::string_view text, Editor& editor) {
    const std::size_t begin = left ? leading_whitespace(text) : 0;
    const std::size_t end = text.size() - (right ? trailing_whitespace(text.substr(begin)) : 0);
    if (begin > 0) editor.replace(0, begin, "", 0);
    if (end < text.size()) editor.replace(end, text.size(), "", 0);
  };
}

AlignedText normalized(const std::vector<Normalizer>& steps, AlignedText text,
                       std::array<AlignedBuffer, 2>& buffers) {
  for (const Normalizer& step : steps) {
    if (text.text.empty()) break;
    Editor editor(text, buffers[text.text.data() == buffers[0].text.data() ? 1 : 0]);
    step(text.text, editor);
    text = editor.finish();
  }
  return text;
}

std::size_t leading_whitespace(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size() && begins_with_whitespace(text.substr(at)))
    at += valid_code_point(&text[at]).length;
  return at;
}

std::size_t trailing_whitespace(std::string_view text) {
  std::size_t end = text.size();
  for (std::size_t at = end; at-- > 0;) {
    if (is_continuation(text[at])) continue;
    if (!begins_with_whitespace(text.substr(at))) break;
    end = at;
  }
  return text.size() - end;
}

}  // namespace infeed::text
