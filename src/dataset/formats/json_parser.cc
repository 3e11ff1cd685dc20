#include "dataset/formats/json_parser.h"

#include <charconv>
#include <cstdlib>
#include <new>

#include "base/environment.h"
#include "base/fail.h"
#include "base/words.h"
#include "storage/shard.h"

namespace infeed {
namespace {

namespace dom = simdjson::dom;

static_assert(Window::kPadding >= simdjson::SIMDJSON_PADDING);

constexpr std::size_t kMostNesting = 128;
constexpr std::size_t kNoEnd = std::string_view::npos;

// Unicode keeps U+FDD0 and U+FDD1 for a program's own use.
constexpr std::string_view kNumberMark = "\uFDD0number ";
constexpr std::string_view kSurrogateMark = "\uFDD1surrogate ";

// Of the string that `text` begins with, with both its quotes.
std::size_t length_of_string(std::string_view text) {
  for (std::size_t quote = 0; (quote = text.find('"', quote + 1)) != kNoEnd;) {
    const std::size_t backslashes = quote - 1 - text.find_last_not_of('\\', quote - 1);
    if (backslashes % 2 == 0) return quote + 1;
  }
  return kNoEnd;
}

enum class Surrogate { kNone, kHigh, kLow };

Surrogate surrogate_at(std::string_view text) {
  unsigned code = 0;
  if (text.size() >= 6 && text.starts_with("\\u"))
    std::from_chars(&text[2], &text[5] + 1, code, 16);
  if (code < 0xD800 || code > 0xDFFF) return Surrogate::kNone;
  return code < 0xDC00 ? Surrogate::kHigh : Surrogate::kLow;
}

void rewrite_string(std::string_view text, std::string& out) {
  while (!text.empty()) {
    std::size_t length = text[0] == '\\' ? 2 : text.find('\\');
    const Surrogate surrogate = surrogate_at(text);
    if (surrogate == Surrogate::kHigh && surrogate_at(text.substr(6)) == Surrogate::kLow) {
      length = 12;
    } else if (surrogate != Surrogate::kNone) {
      out += kSurrogateMark;
      text.remove_prefix(1);
      length = 5;
    }
    out += text.substr(0, length);
    text.remove_prefix(std::min(length, text.size()));
  }
}

// A huge integer becomes its digits, since no number of ours would hold it exactly.
void rewrite_word(std::string_view word, std::string& out) {
  const std::string_view magnitude = word.substr(word.starts_with('-') ? 1 : 0);
  const bool is_integer = !magnitude.empty() && magnitude.find_first_not_of("0123456789") == kNoEnd;
  if (word == "NaN" || magnitude == "Infinity") {
    out += fmt::format("\"{}{}\"", kNumberMark, word);
  } else if (is_integer && !whole_text_as<std::int64_t>(word) &&
             !whole_text_as<std::uint64_t>(word)) {
    out += fmt::format("\"{}\"", word);
  } else {
    out += word;
  }
}

void rewrite(std::string_view text, std::string& out) {
  while (!text.empty()) {
    const bool is_string = text[0] == '"';
    const std::string_view token =
        text.substr(0, is_string ? length_of_string(text)
                                 : std::max<std::size_t>(text.find_first_of("\"{}[],: \t\r\n"), 1));
    is_string ? rewrite_string(token, out) : rewrite_word(token, out);
    text.remove_prefix(token.size());
  }
}

Value value_of_marked(std::string_view text) {
  if (text.starts_with(kNumberMark))
    return std::strtod(std::string(text.substr(kNumberMark.size())).c_str(), nullptr);
  if (const std::size_t at = text.find(kSurrogateMark); at != kNoEnd) {
    fail<DataError>("its text holds \\{}, which is half of a surrogate pair and no character",
                    text.substr(at + kSurrogateMark.size(), 5));
  }
  return std::string(text);
}

}  // namespace

JsonParser::JsonParser() {
  if (parser_.allocate(1024, kMostNesting) != simdjson::SUCCESS) throw std::bad_alloc();
}

dom::element JsonParser::parse(std::string_view text) {
  dom::element root;
  simdjson::error_code error =
      parser_.parse(text.data(), text.size(), /*realloc_if_needed=*/false).get(root);
  has_marks_ = error != simdjson::SUCCESS;
  if (has_marks_) {
    rewritten_.clear();
    rewrite(text, rewritten_);
    error = parser_.parse(rewritten_).get(root);
  }
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error == simdjson::DEPTH_ERROR)
    fail<DataError>("its JSON nests deeper than the limit of {}", kMostNesting);
  if (error != simdjson::SUCCESS)
    fail<DataError>("{} is not valid JSON ({})", excerpt(trimmed(text)),
                    simdjson::error_message(error));
  return root;
}

dom::element JsonParser::parse_unpadded(std::string_view text) {
  std::string padded(text);
  return parse(std::string_view(padded.append(Window::kPadding, ' ')).substr(0, text.size()));
}

dom::element JsonParser::parse_printed(std::string_view text) {
  const dom::element root = parse_unpadded(text);
  has_marks_ = true;
  return root;
}

void JsonParser::read(dom::element element, Datum& out) const {
  element.is_string() && !has_marks_ ? out.set_text(element.get_string().value())
                                     : out.hold(value_of(element));
}

// NOLINTNEXTLINE(misc-no-recursion): the nesting is limited.
Value JsonParser::value_of(dom::element element) const {
  switch (element.type()) {
    case dom::element_type::BOOL: return element.get_bool().value();
    case dom::element_type::INT64: return element.get_int64().value();
    case dom::element_type::UINT64:
      return make_tensor(DType::kUint64, {}, bytes_of(element.get_uint64().value()));
    case dom::element_type::DOUBLE: return element.get_double().value();
    case dom::element_type::STRING: {
      const std::string_view text = element.get_string().value();
      return has_marks_ ? value_of_marked(text) : std::string(text);
    }
    case dom::element_type::ARRAY: {
      List items;
      for (const dom::element item : dom::array(element)) items.push_back(value_of(item));
      return items;
    }
    case dom::element_type::OBJECT: {
      Object members;
      for (const auto [key, item] : dom::object(element))
        members.push_back({std::string(key), value_of(item)});
      return members;
    }
    default: return {};
  }
}

std::size_t length_of_array_item(std::string_view text) {
  std::int64_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      const std::size_t length = length_of_string(text.substr(at));
      if (length == kNoEnd) break;
      at += length - 1;
    }
    if (depth == 0 && (letter == ',' || letter == ']')) return at;
    if (letter == '{' || letter == '[') ++depth;
    if (letter == '}' || letter == ']') --depth;
  }
  return kNoEnd;
}

}  // namespace infeed
