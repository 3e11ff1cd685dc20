#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "dataset/source.h"

namespace infeed {

struct ArrowOptions {
  std::string format = "arrow";
  // The files that the records came from, each with its count, for messages.
  std::vector<std::pair<std::string, std::int64_t>> files{};
  // By column, the classes of each file, or of the whole table.
  std::map<std::string, std::vector<std::vector<std::string>>> classes{};
};

// Takes over an ArrowArrayStream of record batches, and reads them where they lie.
// Throws DataError if the stream fails.
std::shared_ptr<const Source> open_arrow(void* stream, const ArrowOptions& options);

}  // namespace infeed
