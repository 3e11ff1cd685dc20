#pragma once

#include <filesystem>

#include "dataset/table.h"

namespace infeed {

// The bytes of the files under `root` that a column names. Throws ConfigError if it is no folder.
// With a suffix, which is added where it is lacking, whole numbers are names too.
ColumnView files_named_by(const ColumnView& names, const std::filesystem::path& root,
                          const std::string& suffix = {});

}  // namespace infeed
