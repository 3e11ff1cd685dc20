#pragma once

#include "dataset/files.h"
#include "dataset/table.h"

namespace infeed {

// With a column for each key of folders such as "label=0", as Spark and pyarrow write them. The
// table's records are those of the files.
Table with_partition_columns(const Table& table, const Files& files);

}  // namespace infeed
