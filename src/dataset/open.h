#pragma once

#include <memory>

#include "dataset/files.h"
#include "dataset/source.h"

// What opening a data set and streaming it share.
namespace infeed {

// Gives the images or clips of a folder. Otherwise it gives null, and leaves `files` listing
// shards. It checks the options against the format, and throws as `open` does.
std::shared_ptr<const Source> folder_or_shards(Files& files, const OpenOptions& options);

[[noreturn]] void fail_without_pyarrow(const Files& files);

}  // namespace infeed
