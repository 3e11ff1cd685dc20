#include <cmath>
#include <string_view>
#include <unordered_map>

#include "base/fail.h"
#include "base/hash.h"
#include "base/words.h"
#include "dataset/first_present.h"
#include "field/field.h"
#include "field/values.h"

namespace infeed {
namespace {

class LabelWriter final : public NumbersWriter {
 public:
  LabelWriter(const Table& table, const Label& field)
      : NumbersWriter({column_for_field(table, field.column, "Label")}),
        classes_(field.classes.value_or(own_classes())),
        given_(field.classes) {
    std::uint64_t identity = given_ ? 1 : 0;
    for (const std::string& name : classes_) {
      if (!indices_.emplace(name, indices_.size()).second && given_) {
        fail<ConfigError>("Label(classes=...) has '{}' twice. Name each class once.", name);
      }
      identity = hash(name, identity);
    }
    if (given_ && classes_.empty())
      fail<ConfigError>("Label's classes are empty. Name them, or leave them out.");
    set_output({.dtype = DType::kInt64, .role = Role::kLabel, .classes = classes_},
               fmt::format("label {}", identity));
    if (given_ && column().source().summary().medium == Medium::kFiles) check_all(table);
  }

 private:
  const ColumnView& column() const { return columns_[0]; }
  const std::vector<std::string>& own_classes() const { return column().column().classes; }

  std::optional<Notice> convert(std::span<Datum> values, std::uint8_t* out) const override {
    store(number_of(values[0]), out);
    return std::nullopt;
  }

  std::int64_t number_of(Datum& value) const {
    value.pack();
    if (value.kind == Datum::Kind::kNumbers && value.count() == 1)
      return checked(value.number(0), value);
    if (is_missing(value)) fail<DataError>("the column '{}' has no value", column().name);
    if (value.kind != Datum::Kind::kText && value.kind != Datum::Kind::kBytes) {
      fail<MisfitError>(
          "the column '{}' has {}, but a label is one number or name. Use Array for several",
          column().name, value.describe());
    }
    const std::string_view name = trimmed(as_text(value.bytes));
    for (const std::string_view spelling : {as_text(value.bytes), name}) {
      if (const auto index = indices_.find(spelling); index != indices_.end()) return index->second;
    }
    const std::optional<Number> number = parse_number(name, value.decimal);
    if (number && std::isfinite(*number)) return checked(*number, value);
    if (!classes_.empty()) fail_unknown(name);
    fail<AdvisedError>(
        "the column '{}' has {}, which is no number. For names, pass Label(classes=[...]) with all "
        "of them in order",
        column().name, value.describe());
  }

  std::int64_t checked(Number number, const Datum& value) const {
    std::int64_t whole = 0;
    if (std::isnan(number)) fail<DataError>("the column '{}' has no value", column().name);
    if (!store_number(number, DType::kInt64, reinterpret_cast<std::uint8_t*>(&whole))) {
      fail<MisfitError>(
          "the column '{}' has {}, but a label is a whole number. Use Array for fractions",
          column().name, value.describe());
    }
    if (!given_) return whole;
    // The data set's own numbers stand for its own names, and any number may be a name.
    const bool named = whole >= 0 && whole < std::ssize(own_classes());
    const std::string name = named ? own_classes()[whole] : std::to_string(whole);
    if (const auto index = indices_.find(name); index != indices_.end()) return index->second;
    if (named || whole >= std::ssize(classes_) || (whole >= 0 && parse_number(classes_[whole])))
      fail_unknown(name);
    return whole;
  }

  [[noreturn]] void fail_unknown(std::string_view name) const {
    fail<AdvisedError>(
        "its class {} is not in Label(classes=...), which has {}.{} Add or correct it",
        excerpt(name), quoted_list(classes_), suggestion(name, classes_));
  }

  // A folder's labels cost nothing to read, so one that is unknown is refused at once.
  void check_all(const Table& table) const {
    Cursor cursor;
    Datum value;
    for (std::int64_t record = 0; record < table.size(); ++record) {
      try {
        column().read(record, cursor, value);
        number_of(value);
      } catch (const DataError& error) {
        fail<ConfigError>("{}: {}.", table.location(record), error.what());
      }
    }
  }

  std::vector<std::string> classes_;
  bool given_;
  std::unordered_map<std::string_view, std::int64_t> indices_;
};

}  // namespace

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Label& field) {
  return std::make_shared<LabelWriter>(table, field);
}

}  // namespace infeed
