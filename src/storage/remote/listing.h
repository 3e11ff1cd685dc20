#pragma once

#include <functional>
#include <string>

#include "storage/remote/bucket.h"

namespace infeed {

enum class Depth { kOneLevel, kAll };

// Gives `use` each page of what begins with `prefix`, in no order. The pages of one listing can
// only come in turn, so the folders of the first level, and ranges of keys, are listed all at once.
// Throws StorageError with the path.
void list_objects(const Bucket& bucket, const std::string& prefix, Depth depth,
                  const std::function<void(const Page&)>& use);

}  // namespace infeed
