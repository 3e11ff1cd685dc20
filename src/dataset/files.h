#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "infeed/dataset.h"
#include "storage/remote/find.h"
#include "storage/shard.h"

namespace infeed {

// The files or folders that a user's patterns stand for.
struct Files {
  // Throws ConfigError, DataError or StorageError.
  Files(const std::vector<std::filesystem::path>& patterns, std::optional<Format> given);

  // From the root, so that it stays when the data moves.
  std::string name_of(const std::string& path) const {
    return path.substr(root.size() + (root == "/" ? 0 : 1));
  }

  // "/data/train-0.tar and 127 more files"
  std::string describe() const;

  bool is_remote() const { return !objects.empty(); }

  // Throws StorageError, with the path.
  std::unique_ptr<StoredShard> open(std::size_t number, FileShard::Keep keep) const;

  std::vector<std::string> paths;  // Absolute, or URLs without their secrets.
  RemoteObjects objects;           // For each of those, if they are URLs.
  std::string root;                // The deepest folder that holds them all.
  Format format;
};

std::string_view name_of(Format format);

// By that name or a usual other one. Throws ConfigError.
Format format_named(std::string_view name);

}  // namespace infeed
