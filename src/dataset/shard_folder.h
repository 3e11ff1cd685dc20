#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "infeed/dataset.h"
#include "storage/tree.h"

namespace infeed {

// Whether a file is named as tar, TFRecord or Parquet, which nobody keeps as a note on other files.
bool is_bulk_shard_name(std::string_view name);

// The data files among `tops` and within those that are folders, such as Spark's output or a
// snapshot of the Hugging Face Hub. It warns of what it leaves out, and of mixed splits. Throws
// ConfigError.
std::vector<std::string> find_shards(const Tree& tree, const std::vector<std::string>& tops,
                                     std::optional<Format> wanted);

}  // namespace infeed
