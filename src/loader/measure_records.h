#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "dataset/table.h"

namespace infeed {

// For one thread. It gives a number other than zero, or throws with the cause.
using Measure = std::function<std::uint64_t(std::int64_t record, Cursor& cursor)>;

// What buckets go by, of each value of a column. One process of a host finds it, on all its cores.
// A bad record gives zero, and is reported at its step. `recipe` names all else that it depends on.
// Throws ConfigError or StorageError.
std::vector<std::uint64_t> measure_records(const Table& table, const ColumnView& column,
                                           std::string_view recipe,
                                           const std::function<Measure()>& make_measure,
                                           const std::function<void()>& on_wait);

}  // namespace infeed
