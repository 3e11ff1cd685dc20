#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/descriptor.h"
#include "storage/shard.h"

namespace infeed {

// Throws StorageError, which names `data` and streams, unless that much more fits where `file` is.
void check_room(const Descriptor& file, double bytes, const std::string& data);

// Hands out the space of one temporary file to threads that do not know how much they will write.
class Spool {
 public:
  Spool(const Descriptor& file, std::int64_t start) : file_(file), end_(start) {}

  const Descriptor& file() const { return file_; }
  std::int64_t end() const { return end_; }

  // Gives an offset that is aligned to 8.
  std::int64_t reserve(std::int64_t bytes);

  // Throws StorageError with the cause and the way out.
  void write(std::int64_t offset, Bytes bytes) const;

 private:
  const Descriptor& file_;
  std::atomic<std::int64_t> end_;
};

// A shard in a spool's file, as a list of extents. They grow from 4 KiB to 1 MiB, so that a small
// shard takes little room.
class SpooledShard final : public Shard {
 public:
  explicit SpooledShard(const Descriptor& file, std::vector<std::int64_t> extents = {},
                        std::int64_t size = 0)
      : file_(file), extents_(std::move(extents)), size_(size) {}

  void append(Spool& spool, Bytes bytes);
  void set_stored_size(std::int64_t bytes) { stored_size_ = bytes; }

  const std::vector<std::int64_t>& extents() const { return extents_; }
  std::int64_t size() const override { return size_; }
  std::int64_t stored_size() const override { return stored_size_; }
  void read(std::int64_t offset, std::span<std::uint8_t> out) const override;

 private:
  const Descriptor& file_;
  std::vector<std::int64_t> extents_;
  std::int64_t size_;
  std::int64_t stored_size_ = 0;
};

}  // namespace infeed
