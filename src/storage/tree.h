#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/buffer.h"
#include "storage/directory.h"
#include "storage/local_file.h"
#include "storage/remote/download.h"
#include "storage/remote/find.h"
#include "storage/shard.h"

namespace infeed {

// Folders of files on a disk or in a bucket. Any thread may call.
class Tree {
 public:
  Tree() = default;
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  virtual ~Tree() = default;

  virtual bool is_folder(const std::string& path) const = 0;
  virtual bool exists(const std::string& path) const = 0;
  virtual std::string canonical(const std::string& folder) const = 0;
  virtual Listing list(const std::string& folder) const = 0;

  // As `read_file` and `version_of`.
  virtual Version read(const std::string& path, std::int64_t max_bytes, ByteBuffer& out) const = 0;
  virtual Version version(const std::string& path) const = 0;

  // To read it in part. Throws StorageError with the cause.
  virtual std::unique_ptr<StoredShard> open(const std::string& path) const = 0;

  virtual bool is_remote() const { return false; }
  // What `read` would download.
  virtual std::optional<Extent> extent(const std::string& /*path*/) const { return std::nullopt; }
};

std::shared_ptr<const Tree> local_tree(const std::string& root);

// Of these objects, and all that is in these folders now. Throws ConfigError or StorageError.
std::shared_ptr<const Tree> remote_tree(const RemoteObjects& tops);

}  // namespace infeed
