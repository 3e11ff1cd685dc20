#include "dataset/class_weights.h"

#include <cmath>
#include <map>
#include <variant>

#include "base/fail.h"
#include "base/words.h"
#include "dataset/scan.h"

namespace infeed {
namespace {

using ClassName = std::variant<std::monostate, Number, std::string>;

// As a Label reads it, so that 1, "1" and "1.0" are one class.
ClassName class_of(const ColumnView& column, Datum& value) {
  value.pack();
  if (value.kind == Datum::Kind::kNull) return {};
  const bool is_text = value.kind == Datum::Kind::kText || value.kind == Datum::Kind::kBytes;
  if (!is_text && (value.kind != Datum::Kind::kNumbers || value.count() != 1)) {
    fail<ConfigError>(
        R"(weights="balanced" needs one class for each record, but the column '{}' has {}. Give a )"
        "weight for each record.",
        column.name, value.describe());
  }
  const std::string_view text = is_text ? trimmed(as_text(value.bytes)) : "";
  const std::optional<Number> number =
      is_text ? parse_number(text, value.decimal) : value.number(0);
  if (number && !std::isnan(*number)) return *number;
  return text.empty() ? ClassName() : std::string(text);
}

}  // namespace

std::vector<double> balanced_weights(const Table& table, std::string_view column) {
  const ColumnView& labels = table.find_column(column, R"(weights="balanced")");
  std::map<ClassName, double> sizes;
  std::vector<const double*> class_sizes(table.size());
  const auto count = [&](std::int64_t record, Datum& value) {
    const ClassName name = class_of(labels, value);
    if (!std::holds_alternative<std::monostate>(name)) class_sizes[record] = &++sizes[name];
  };
  for_each_value(table, labels, count, BadValues::kAsMissing);

  const double mean_size = static_cast<double>(table.size()) /
                           static_cast<double>(std::max<std::size_t>(sizes.size(), 1));
  std::vector<double> weights;
  weights.reserve(class_sizes.size());
  for (const double* size : class_sizes) weights.push_back(size != nullptr ? mean_size / *size : 1);
  return weights;
}

}  // namespace infeed
