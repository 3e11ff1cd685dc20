#pragma once

#include <cstdint>
#include <string>

#include "base/buffer.h"
#include "base/descriptor.h"

// All throw StorageError with the cause, for the caller to add the path.
namespace infeed {

// Changes whenever a file's bytes may have: it is a hash of its size, times and inode.
using Version = std::uint64_t;

// FUSE mounts of buckets number their inodes afresh each time, so there they tell nothing.
enum class Inodes { kStable, kUnstable };

Inodes inodes_of(const std::string& folder);

Version version_of(const std::string& path, Inodes inodes);

// A regular file, as it was when it was opened.
struct OpenedFile {
  OpenedFile(const std::string& path, Inodes inodes);

  // Fills `out`.
  void read(std::int64_t offset, std::span<std::uint8_t> out) const;

  // Of the size and the time of the last write alone, which a rename or a chmod leaves as it is.
  Version content_version() const;

  Descriptor descriptor;
  std::int64_t size = 0;
  Version version = 0;
};

// Reads a whole file, and gives the version of what it read. Throws AdvisedError past `max_bytes`.
Version read_file(const std::string& path, Inodes inodes, std::int64_t max_bytes, ByteBuffer& out);

void check_image_bytes(std::int64_t size, std::int64_t max_bytes);

}  // namespace infeed
