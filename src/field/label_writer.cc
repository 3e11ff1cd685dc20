#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/words.h"
#include "dataset/first_present.h"
#include "dataset/scan.h"
#include "field/class_numbers.h"
#include "field/field.h"

namespace infeed {
namespace {

class LabelWriter final : public NumbersWriter {
 public:
  LabelWriter(const Table& table, const Label& field)
      : NumbersWriter({column_for_field(table, field.column, "Label")}),
        classes_(columns_[0], field.classes, "Label") {
    set_output({.dtype = DType::kInt64, .role = Role::kLabel, .classes = classes_.names()},
               fmt::format("label {}", classes_.identity()));
    if (classes_.are_given() && columns_[0].source().summary().medium == Medium::kFiles)
      check_all(table);
  }

 private:
  std::optional<Notice> convert(std::span<Datum> values, std::uint8_t* out) const override {
    store(classes_.number_of(values[0]), out);
    return std::nullopt;
  }

  // A folder's labels cost nothing to read, so one that is unknown is refused at once.
  void check_all(const Table& table) const {
    Cursor cursor;
    Datum value;
    for (std::int64_t record = 0; record < table.size(); ++record) {
      try {
        columns_[0].read(record, cursor, value);
        classes_.number_of(value);
      } catch (const DataError& error) {
        fail<ConfigError>("{}: {}.", table.location(record), error.what());
      }
    }
  }

  ClassNumbers classes_;
};

constexpr std::string_view kIsMultiHot =
    "has a 0 or a 1 for each class, but Label takes the classes' numbers. Use "
    "Array(dtype='float32')";

// Sorted names, or the numbers up to the highest. It reads the records that a selection has left
// out too, so that the parts of a split agree.
std::vector<std::string> classes_found_in(const ColumnView& column, const Label& field) {
  constexpr Number kMostClasses = 1 << 20;
  const Source::Summary& summary = column.source().summary();
  if (summary.streamed || summary.medium == Medium::kCode)
    fail<ConfigError>(
        "Label(multi=True) cannot read all of '{}' to find its classes. Pass classes=[...].",
        column.name);
  const ColumnView whole{column.name, {column.rows.source}, column.index};
  std::set<std::string> names;
  Number highest = -1;
  bool are_numbers = true;
  std::optional<std::string> ambiguous;
  std::set<std::size_t> lengths;
  const auto add = [&](const Datum& item) {
    const bool is_number = item.kind == Datum::Kind::kNumbers && item.count() == 1;
    const std::string name =
        is_number ? fmt::to_string(item.number(0)) : std::string(as_text(item.bytes));
    const Number number = parse_number(name).value_or(-1);
    are_numbers = are_numbers && number >= 0 && number < kMostClasses &&
                  std::to_string(static_cast<int>(number)) == name;
    highest = std::max(highest, number);
    names.insert(name);
  };
  const auto add_all = [&](std::int64_t /*record*/, Datum& value) {
    std::size_t items = 0;
    for_each_item(value, field.separator, [&](const Datum& item) {
      add(item);
      ++items;
    });
    lengths.insert(items);
    const std::string_view text =
        value.kind == Datum::Kind::kText ? trimmed(as_text(value.bytes)) : "";
    if (!field.separator && !ambiguous && text.find_first_of(" ,;|") != std::string_view::npos)
      ambiguous = text;
  };
  for_each_value(Table(whole.rows, {whole}), whole, add_all, BadValues::kAsMissing);
  if (names.empty())
    fail<ConfigError>("The column '{}' has no class in any record. Pass Label(classes=[...]).",
                      column.name);
  if (ambiguous) {
    fail<ConfigError>(
        "The column '{}' has {}, which may be one class or several. Pass Label a separator=, or "
        "its classes=.",
        column.name, excerpt(*ambiguous));
  }
  if (are_numbers && highest <= 1 && lengths.size() == 1 && *lengths.begin() > 1)
    fail<ConfigError>("The column '{}' {}.", column.name, kIsMultiHot);
  if (!are_numbers) return {names.begin(), names.end()};
  std::vector<std::string> numbers(static_cast<std::size_t>(highest) + 1);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::to_string(i);
  return numbers;
}

std::optional<std::vector<std::string>> classes_of(const ColumnView& column, const Label& field) {
  if (field.separator == "")
    fail<ConfigError>("Label's separator is empty. Give it one such as ' '.");
  return field.classes || !column.column().classes.empty() ? field.classes
                                                           : classes_found_in(column, field);
}

class MultiLabelWriter final : public NumbersWriter {
 public:
  MultiLabelWriter(const Table& table, const Label& field)
      : NumbersWriter({column_for_field(table, field.column, "Label")}),
        classes_(columns_[0], classes_of(columns_[0], field), "Label"),
        separator_(field.separator) {
    set_output({.dtype = DType::kFloat32,
                .shape = {std::ssize(classes_.names())},
                .role = Role::kLabel,
                .classes = classes_.names()},
               fmt::format("labels {} {}", classes_.identity(), separator_.value_or("")));
  }

 private:
  std::optional<Notice> convert(std::span<Datum> values, std::uint8_t* out) const override {
    const std::int64_t count = outputs_[0].shape[0];
    std::vector<std::int64_t> numbers;
    classes_.numbers_of(values[0], separator_, numbers);
    const bool is_vector =
        values[0].kind == Datum::Kind::kNumbers && std::ssize(numbers) == count && count > 2;
    if (is_vector && std::ranges::max(numbers) <= 1 && columns_[0].column().classes.empty())
      fail<MisfitError>("the column '{}' {}", columns_[0].name, kIsMultiHot);
    std::fill_n(out, count * sizeof(float), 0);
    for (const std::int64_t number : numbers) {
      if (number < 0 || number >= count)
        fail<DataError>("it has the class {}, but there are only 0 to {}", number, count - 1);
      store(1.0F, out + number * sizeof(float));
    }
    return std::nullopt;
  }

  ClassNumbers classes_;
  std::optional<std::string> separator_;
};

}  // namespace

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Label& field) {
  if (field.multi) return std::make_shared<MultiLabelWriter>(table, field);
  if (field.separator)
    fail<ConfigError>("Label's separator is for several classes. Pass multi=True too.");
  return std::make_shared<LabelWriter>(table, field);
}

}  // namespace infeed
