#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "dataset/table.h"
#include "infeed/dataset.h"

namespace infeed {

// A Filter that has been checked against a table. Immutable, so any thread may call.
class RecordFilter {
 public:
  // Throws ConfigError.
  RecordFilter(const Table& table, std::string_view column, const Filter& filter);

  const ColumnView& column() const { return column_; }

  // Of what it lets through, whatever the column has been renamed to.
  std::uint64_t fingerprint() const { return fingerprint_; }

  // Throws DataError with the cause, for a value that cannot be compared.
  bool keeps(Datum& value) const;

 private:
  template <class T>
  struct Bounds {
    bool hold(const auto& value) const {
      return !(least && value < *least) && !(most && value > *most);
    }

    std::optional<T> least;
    std::optional<T> most;
  };

  void add_bound(const Value& bound, std::optional<Number>& number,
                 std::optional<std::string>& text);
  void add_choice(const Value& choice);
  bool keeps_number(Number number, DType dtype) const;

  ColumnView column_;
  Bounds<Number> number_bounds_;
  Bounds<std::string> text_bounds_;
  bool has_choices_;
  std::vector<Number> numbers_;  // Sorted.
  std::unordered_set<std::string> texts_;
  std::uint64_t fingerprint_;
};

// Throws DataError or StorageError, with the record's location.
std::vector<std::int64_t> records_that_pass(const Table& table, const RecordFilter& filter);

}  // namespace infeed
