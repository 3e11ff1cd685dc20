#include "field/class_numbers.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/hash.h"
#include "base/words.h"
#include "field/values.h"

namespace infeed {
namespace {

bool is_textual(const Datum& value) {
  return value.kind == Datum::Kind::kText || value.kind == Datum::Kind::kBytes;
}

// As Python or NumPy prints one, which is how pandas saves it: ['a', "men's"] or ['a' 'b'].
std::optional<List> printed_names(std::string_view text) {
  constexpr std::string_view kBetween = ", \r\n";
  List names;
  std::size_t at = 1;
  for (; at < text.size() && (text[at] == '\'' || text[at] == '"');
       at = text.find_first_not_of(kBetween, at + 1)) {
    std::string name;
    for (const char quote = text[at++]; at < text.size() && text[at] != quote; name += text[at++]) {
      if (text[at] != '\\') continue;
      ++at;
      if (at == text.size() || (text[at] != quote && text[at] != '\\')) return std::nullopt;
    }
    names.emplace_back(std::move(name));
  }
  return at == text.size() - 1 && text.back() == ']' ? std::optional(names) : std::nullopt;
}

void parse_written_list(Datum& value) {
  parse_written_json(value);
  const std::string_view text = is_textual(value) ? trimmed(as_text(value.bytes)) : "";
  if (!text.starts_with("['") && !text.starts_with("[\"")) return;
  std::optional<List> names = printed_names(text);
  if (!names)
    fail<AdvisedError>("{} begins as a list of names, but does not go on so. Write it as JSON",
                       excerpt(text));
  value.hold(std::move(*names));
}

}  // namespace

void for_each_item(Datum& list, const std::optional<std::string>& separator,
                   const std::function<void(Datum&)>& use) {
  parse_written_list(list);
  list.pack();
  Datum item;
  if (list.kind == Datum::Kind::kNumbers) {
    if (list.shape.empty() && std::isnan(list.number(0))) return;  // An empty cell, to pandas.
    for (std::size_t i = 0; i < list.count(); ++i) {
      item.set_numbers(list.dtype,
                       list.bytes.subspan(i * size_of(list.dtype), size_of(list.dtype)));
      use(item);
    }
  } else if (is_textual(list)) {
    const std::string_view text = as_text(list.bytes);
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t end =
          separator ? std::min(text.find(*separator, at), text.size()) : text.size();
      item.set_text(trimmed(text.substr(at, end - at)));
      if (!item.bytes.empty()) use(item);
      at = end + (separator ? separator->size() : 0);
    }
  } else if (const List* items = list_in(list)) {
    for (const Value& value : *items) {
      item.view(value);
      use(item);
    }
  } else if (!is_missing(list)) {
    use(list);
  }
}

ClassNumbers::ClassNumbers(const ColumnView& column,
                           const std::optional<std::vector<std::string>>& given, std::string user)
    : column_(column.name),
      user_(std::move(user)),
      own_names_(column.column().classes),
      names_(given.value_or(own_names_)),
      are_given_(given),
      identity_(are_given_ ? 1 : 0) {
  for (const std::string& name : names_) {
    if (!indices_.emplace(name, indices_.size()).second && are_given_)
      fail<ConfigError>("{}(classes=...) has '{}' twice. Name each class once.", user_, name);
    identity_ = hash(name, identity_);
  }
  if (are_given_ && names_.empty())
    fail<ConfigError>("{}'s classes are empty. Name them, or leave them out.", user_);
}

std::int64_t ClassNumbers::number_of(Datum& value) const {
  value.pack();
  if (value.kind == Datum::Kind::kNumbers && value.count() == 1)
    return checked(value.number(0), value);
  if (is_missing(value)) fail<DataError>("the column '{}' has no value", column_);
  if (!is_textual(value)) {
    fail<MisfitError>(
        "the column '{}' has {}, but a label is one number or name. Use Array for several numbers, "
        "or Label(multi=True) for several classes",
        column_, value.describe());
  }
  const std::string_view name = trimmed(as_text(value.bytes));
  for (const std::string_view spelling : {as_text(value.bytes), name}) {
    if (const auto index = indices_.find(spelling); index != indices_.end()) return index->second;
  }
  const std::optional<Number> number = parse_number(name, value.decimal);
  if (number && std::isfinite(*number)) return checked(*number, value);
  if (!names_.empty()) fail_unknown(name);
  fail<AdvisedError>(
      "the column '{}' has {}, which is no number. For names, pass {}(classes=[...]) with all "
      "of them in order",
      column_, value.describe(), user_);
}

void ClassNumbers::numbers_of(Datum& list, const std::optional<std::string>& separator,
                              std::vector<std::int64_t>& out) const {
  out.clear();
  for_each_item(list, separator, [&](Datum& item) { out.push_back(number_of(item)); });
}

std::int64_t ClassNumbers::checked(Number number, const Datum& value) const {
  std::int64_t whole = 0;
  if (std::isnan(number)) fail<DataError>("the column '{}' has no value", column_);
  if (!store_number(number, DType::kInt64, reinterpret_cast<std::uint8_t*>(&whole))) {
    fail<MisfitError>(
        "the column '{}' has {}, but a label is a whole number. Use Array for fractions", column_,
        value.describe());
  }
  if (!are_given_) return whole;
  // The data set's own numbers stand for its own names, and any number may be a name.
  const bool named = whole >= 0 && whole < std::ssize(own_names_);
  const std::string name = named ? own_names_[whole] : std::to_string(whole);
  if (const auto index = indices_.find(name); index != indices_.end()) return index->second;
  if (named || whole >= std::ssize(names_) || (whole >= 0 && parse_number(names_[whole])))
    fail_unknown(name);
  return whole;
}

void ClassNumbers::fail_unknown(std::string_view name) const {
  fail<AdvisedError>("its class {} is not in {}(classes=...), which has {}.{} Add or correct it",
                     excerpt(name), user_, quoted_list(names_), suggestion(name, names_));
}

}  // namespace infeed
