#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "dataset/table.h"

namespace infeed {

// From the classes in a column, as numbers or names, to a field's own numbers.
class ClassNumbers {
 public:
  // `user` is the field. Throws ConfigError.
  ClassNumbers(const ColumnView& column, const std::optional<std::vector<std::string>>& given,
               std::string user);
  ClassNumbers(const ClassNumbers&) = delete;
  ClassNumbers& operator=(const ClassNumbers&) = delete;

  const std::vector<std::string>& names() const { return names_; }
  bool are_given() const { return are_given_; }
  std::uint64_t identity() const { return identity_; }

  // Both throw with the cause.
  std::int64_t number_of(Datum& value) const;
  void numbers_of(Datum& list, const std::optional<std::string>& separator,
                  std::vector<std::int64_t>& out) const;

 private:
  std::int64_t checked(Number number, const Datum& value) const;
  [[noreturn]] void fail_unknown(std::string_view name) const;

  std::string column_;
  std::string user_;
  std::vector<std::string> own_names_;  // The column's.
  std::vector<std::string> names_;
  bool are_given_;
  std::uint64_t identity_;
  std::unordered_map<std::string_view, std::int64_t> indices_;
};

// Calls `use` with each item of a list, which may be written as text. One value is a list of one.
void for_each_item(Datum& list, const std::optional<std::string>& separator,
                   const std::function<void(Datum&)>& use);

}  // namespace infeed
