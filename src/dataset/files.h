#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/format_names.h"
#include "infeed/dataset.h"
#include "storage/remote/find.h"
#include "storage/shard.h"
#include "storage/tree.h"

namespace infeed {

// What the first 512 bytes of a file tell, once it is unpacked. Throws DataError with the cause.
std::optional<Format> format_by_content(std::string_view head, bool compressed);

// The files or folders that a user's patterns stand for.
struct Files {
  // Whose first bytes tell the format. The others' names do.
  enum class Sniff { kEachFile, kFirstFile };

  // Throws ConfigError, DataError or StorageError.
  Files(const std::vector<std::filesystem::path>& patterns, std::optional<Format> given,
        Sniff how = Sniff::kEachFile);

  // From the root, so that it stays when the data moves.
  std::string name_of(const std::string& path) const {
    return path.substr(root.size() + (root == "/" ? 0 : 1));
  }

  // "/data/train-0.tar and 127 more files"
  std::string describe() const;

  bool is_remote() const { return !objects.empty(); }

  bool is_folder(std::size_t number) const;
  std::shared_ptr<const Tree> tree() const;

  // Puts each folder's shards in its place, and settles the format. Throws as the constructor does.
  void expand_folders();

  // Throws StorageError, with the path.
  std::unique_ptr<StoredShard> open(std::size_t number, FileShard::Keep keep) const;

  std::vector<std::string> paths;  // Absolute, or URLs without their secrets.
  RemoteObjects objects;           // For each of those, if they are URLs.
  Sniff sniff;
  std::string root;  // The deepest folder that holds them all.
  Format format;
  std::size_t top_length = 0;   // Of the start of each path that the user wrote out.
  bool has_partitions = false;  // Whether a folder's name such as "label=0" is a column's value.
  std::string correction;       // As a source's.

 private:
  bool drop(const std::function<bool(const std::string&)>& is_unwanted);
  void drop_folders_of_others();
  void drop_companions();
};

}  // namespace infeed
