#pragma once

#include <string_view>

#include "dataset/table.h"

namespace infeed {

// The column of that name. As in WebDataset, "jpg;png" gives each record's value in the first of
// those columns that has one. Throws ConfigError.
ColumnView column_for_field(const Table& table, std::string_view name, std::string_view user);

}  // namespace infeed
