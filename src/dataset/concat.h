#pragma once

#include <vector>

#include "dataset/table.h"

namespace infeed {

// As infeed::concat describes it.
Table concat_tables(const std::vector<Table>& tables);

}  // namespace infeed
