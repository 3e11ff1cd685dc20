#pragma once

#include <string_view>

#include "dataset/table.h"

namespace infeed {

// What a path such as "caption" or "turns.0.text" leads to in each value of a column: of a struct,
// a list, or JSON that is text or bytes. A name in a list of objects gives a list. What is not
// there has no value.
ColumnView nested_column(const ColumnView& outer, std::string_view path);

// Throws ConfigError if it is such a column, and none of the table's first records has it.
void check_nested(const Table& table, const ColumnView& column, std::string_view user);

}  // namespace infeed
