#include "dataset/filter.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/nested.h"
#include "dataset/scan.h"

namespace infeed {
namespace {

// Of one number or one text.
Datum comparable(const Value& value) {
  Datum datum;
  datum.view(value);
  const bool is_number = datum.kind == Datum::Kind::kNumbers && datum.shape.empty();
  if (is_number ? std::isnan(datum.number(0))
                : datum.kind != Datum::Kind::kText && datum.kind != Datum::Kind::kBytes)
    fail<ConfigError>("filter() compares with numbers or texts, not with {}.", datum.describe());
  return datum;
}

// So that a float32 column's 0.1 is neither above nor below 0.1.
Number rounded_as(DType dtype, Number number) {
  std::array<std::uint8_t, 8> stored{};
  return is_float(dtype) && store_number(number, dtype, stored.data())
             ? load_number(dtype, stored.data())
             : number;
}

}  // namespace

RecordFilter::RecordFilter(const Table& table, std::string_view column, const Filter& filter)
    : column_(table.find_column(column, "filter()")), has_choices_(filter.one_of) {
  check_nested(table, column_, "filter()");
  if (filter.minimum.index() == 0 && filter.maximum.index() == 0 && !filter.one_of)
    fail<ConfigError>("filter() needs a minimum, a maximum or one_of.");
  add_bound(filter.minimum, number_bounds_.least, text_bounds_.least);
  add_bound(filter.maximum, number_bounds_.most, text_bounds_.most);
  for (const Value& choice : filter.one_of.value_or(List())) add_choice(choice);
  std::ranges::sort(numbers_);

  const auto text_of = [](const auto& bound) { return bound ? fmt::format("{}", *bound) : "-"; };
  const auto number_of = [](std::optional<Number> bound) {
    return bound ? fmt::format("{}", static_cast<double>(*bound)) : "-";
  };
  fingerprint_ = hash(fmt::format("{} {} {} {} {} {}", column_.column().name, has_choices_,
                                  number_of(number_bounds_.least), number_of(number_bounds_.most),
                                  text_of(text_bounds_.least), text_of(text_bounds_.most)));
  for (const Number number : numbers_) fingerprint_ += hash(number_of(number));
  for (const std::string& text : texts_) fingerprint_ += hash(text, 1);
}

void RecordFilter::add_bound(const Value& bound, std::optional<Number>& number,
                             std::optional<std::string>& text) {
  if (bound.index() == 0) return;
  const Datum value = comparable(bound);
  value.kind == Datum::Kind::kNumbers ? void(number = value.number(0))
                                      : void(text = as_text(value.bytes));
}

// A class's name stands for its number too.
void RecordFilter::add_choice(const Value& choice) {
  const Datum value = comparable(choice);
  if (value.kind == Datum::Kind::kNumbers) return numbers_.push_back(value.number(0));
  const std::string& name = *texts_.emplace(as_text(value.bytes)).first;
  const std::vector<std::string>& classes = column_.column().classes;
  if (classes.empty()) return;
  const auto found = std::ranges::find(classes, name);
  if (found == classes.end()) {
    fail<ConfigError>("filter() wants the class {}, but the classes are {}.{}", excerpt(name),
                      quoted_list(classes), suggestion(name, classes));
  }
  numbers_.push_back(static_cast<Number>(found - classes.begin()));
}

bool RecordFilter::keeps_number(Number number, DType dtype) const {
  const auto rounded = [&](Number bound) { return rounded_as(dtype, bound); };
  const auto& [least, most] = number_bounds_;
  return !std::isnan(number) && !(least && number < rounded(*least)) &&
         !(most && number > rounded(*most)) &&
         (!has_choices_ || std::ranges::binary_search(numbers_, number, {}, rounded));
}

bool RecordFilter::keeps(Datum& value) const {
  if (value.kind == Datum::Kind::kNull) return false;
  const bool wants_text = text_bounds_.least || text_bounds_.most;
  const bool wants_number = number_bounds_.least || number_bounds_.most;
  if (value.kind == Datum::Kind::kText || value.kind == Datum::Kind::kBytes) {
    const std::string_view text = as_text(value.bytes);
    const bool is_chosen = !has_choices_ || texts_.contains(std::string(text));
    if (!text_bounds_.hold(text)) return false;
    if (!wants_number && (is_chosen || numbers_.empty())) return is_chosen;
    if (const std::optional<Number> number = parse_number(text, value.decimal))
      return is_chosen ? number_bounds_.hold(*number) && !std::isnan(*number)
                       : keeps_number(*number, DType::kFloat64);
    if (!wants_number || trimmed(text).empty()) return false;
    fail<DataError>("the column '{}' has {}, where filter() needs a number", column_.name,
                    value.describe());
  }
  value.pack();
  const bool only_texts = has_choices_ && numbers_.empty() && !texts_.empty();
  if (value.kind != Datum::Kind::kNumbers || value.count() != 1 || wants_text || only_texts) {
    fail<MisfitError>(
        "the column '{}' has {}, which filter() cannot compare with what it was given. Give it "
        "values of that kind, or a dotted name",
        column_.name, value.describe());
  }
  return keeps_number(value.number(0), value.dtype);
}

std::vector<std::int64_t> records_that_pass(const Table& table, const RecordFilter& filter) {
  std::vector<std::int64_t> records;
  for_each_value(table, filter.column(), [&](std::int64_t record, Datum& value) {
    if (table.at(record, [&] { return filter.keeps(value); })) records.push_back(record);
  });
  return records;
}

}  // namespace infeed
