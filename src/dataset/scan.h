#pragma once

#include <cstdint>
#include <functional>

#include "dataset/table.h"

namespace infeed {

enum class BadValues { kThrow, kAsMissing };

// Calls `use(record, value)` for each record in turn, with remote ones downloaded ahead.
void for_each_value(const Table& table, const ColumnView& column,
                    const std::function<void(std::int64_t, Datum&)>& use,
                    BadValues bad_values = BadValues::kThrow);

}  // namespace infeed
