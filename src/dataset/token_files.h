#pragma once

#include <memory>
#include <vector>

#include "dataset/files.h"
#include "dataset/formats/token_file.h"
#include "dataset/source.h"

namespace infeed {

// Files of ids that have one dtype, each with its index if it is Megatron's.
struct TokenFiles {
  // Throws ConfigError, DataError or StorageError.
  TokenFiles(const Files& given, std::optional<DType> dtype);

  DType dtype() const { return layouts[0].dtype(); }

  // As a TokenLayout's, but it throws with the file.
  std::vector<std::int64_t> starts(std::size_t file, std::int64_t first, std::int64_t end) const;

  Files files;  // Without the indexes.
  StoredShards shards;
  StoredShards indexes;  // For each of those, or null.
  std::vector<TokenLayout> layouts;
};

// With the column "tokens". Remote files are downloaded once a host.
std::shared_ptr<const Source> open_tokens(const Files& files, const OpenOptions& options);

}  // namespace infeed
