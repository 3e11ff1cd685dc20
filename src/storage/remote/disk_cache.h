#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>

#include "base/per_process.h"
#include "storage/remote/download.h"
#include "storage/shard.h"

namespace infeed {

// Keeps downloaded ranges in a folder, which any number of processes and jobs may share. Nothing is
// evicted, since under a shuffle that only churns. Any thread may call, and nothing throws: what
// cannot be kept or read is downloaded. docs/formats.md has the layout.
class DiskCache {
 public:
  DiskCache(const std::filesystem::path& stage_dir, std::int64_t most_bytes)
      : folder_(stage_dir / "runs-1"), most_bytes_(most_bytes) {}

  bool contains(const Extent& extent) const;
  std::optional<SharedBytes> read(const Extent& extent) const;
  void write(const Extent& extent, Bytes bytes) const;

  // Why it cannot be written, if that is so.
  std::optional<std::string> trouble() const;

 private:
  struct Status {
    std::mutex mutex;  // Guards the two below.
    bool has_counted = false;
    std::optional<std::string> trouble;
  };

  std::filesystem::path path_of(const Extent& extent) const;
  bool reserve(std::int64_t bytes, const std::filesystem::path& path, Descriptor& file) const;

  std::filesystem::path folder_;
  std::int64_t most_bytes_;
  PerProcess<Status> status_;
};

}  // namespace infeed
