#include "cli/json.h"

#include <fmt/format.h>

#include "base/utf8.h"

namespace infeed::cli {
namespace {

// The library writes only valid UTF-8, so such bytes pass through it as the last private-use
// characters, whose escapes begin with this.
constexpr char32_t kFirstSubstitute = 0x10FE00;
constexpr std::string_view kEscapeOfSubstitute = R"(\udbff\ude)";

std::string as_valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const auto [code, length] = first_code_point(text);
    append_code_point(code == kNotUtf8 ? kFirstSubstitute + (text[0] & 0xFF) : code, valid);
    text.remove_prefix(length);
  }
  return valid;
}

Json with_valid_utf8(const Json& json) {  // NOLINT(misc-no-recursion): results are shallow.
  if (json.is_string()) return as_valid_utf8(json.get<std::string>());
  if (json.is_primitive()) return json;
  Json::array_t values;
  Json::object_t members;
  for (const auto& item : json.items()) {
    if (json.is_array()) values.push_back(with_valid_utf8(item.value()));
    if (json.is_object())
      members.Container::emplace_back(as_valid_utf8(item.key()), with_valid_utf8(item.value()));
  }
  return json.is_array() ? Json(values) : Json(members);
}

}  // namespace

void print_json(const Json& json) {
  const std::string text = with_valid_utf8(json).dump(-1, ' ', /*ensure_ascii=*/true);
  std::string_view rest = text;
  for (std::size_t at = 0; (at = rest.find(kEscapeOfSubstitute)) != std::string_view::npos;) {
    fmt::print(R"({}\udc)", rest.substr(0, at));
    rest.remove_prefix(at + kEscapeOfSubstitute.size());
  }
  fmt::print("{}\n", rest);
}

}  // namespace infeed::cli
