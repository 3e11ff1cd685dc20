#pragma once

#include <string>
#include <vector>

#include "storage/tree.h"

namespace infeed {

// Of the MDS files that were found in some folders, those that each folder's index.json lists: a
// shard as it is, or else compressed. Without an index they all count. Throws DataError or
// StorageError.
std::vector<std::string> listed_mds_shards(const Tree& tree, const std::vector<std::string>& found);

}  // namespace infeed
