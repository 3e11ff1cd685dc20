#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/parallel.h"
#include "storage/local_file.h"

namespace infeed {

// The bytes of a file that holds many records. Any thread may call.
class Shard {
 public:
  Shard() = default;
  Shard(const Shard&) = delete;
  Shard& operator=(const Shard&) = delete;
  virtual ~Shard() = default;

  virtual std::int64_t size() const = 0;
  virtual std::int64_t stored_size() const { return size(); }  // Before it was unpacked.

  // Fills `out`, which must end within the shard. Throws StorageError with the cause.
  virtual void read(std::int64_t offset, std::span<std::uint8_t> out) const = 0;

  // All its bytes, if they are in memory and padded as a Window's views are.
  virtual const std::uint8_t* memory() const { return nullptr; }

  // Some bytes where they lie in memory, or else read into `buffer`.
  Bytes view(std::int64_t offset, std::int64_t count, ByteBuffer& buffer) const;

  // Its first bytes, or as many as it has.
  std::string head(std::int64_t count) const;
};

// Bytes that are padded as a Window's views are, and whatever keeps them in memory.
struct SharedBytes {
  Bytes bytes;
  std::shared_ptr<const void> owner;
};

class MemoryShard final : public Shard {
 public:
  explicit MemoryShard(SharedBytes content) : content_(std::move(content)) {}

  std::int64_t size() const override { return std::ssize(content_.bytes); }
  const std::uint8_t* memory() const override { return content_.bytes.data(); }
  void read(std::int64_t offset, std::span<std::uint8_t> out) const override {
    std::copy_n(memory() + offset, out.size(), out.data());
  }

 private:
  SharedBytes content_;
};

// One of a user's files.
class StoredShard : public Shard {
 public:
  explicit StoredShard(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  virtual std::string canonical_path() const = 0;
  virtual Version version() const = 0;

  // Throws StorageError if the path no longer leads to the same bytes.
  virtual void verify() const = 0;

 private:
  std::string path_;
};

using StoredShards = std::vector<std::unique_ptr<StoredShard>>;

// A local file, which must stay as it was when it was opened.
class FileShard final : public StoredShard {
 public:
  enum class Keep { kOpen, kClosed };

  FileShard(std::string given, Keep keep);

  std::string canonical_path() const override;
  Version version() const override { return version_; }
  std::int64_t size() const override { return size_; }
  void read(std::int64_t offset, std::span<std::uint8_t> out) const override;
  void verify() const override;

 private:
  void check(const OpenedFile& file) const;

  Inodes inodes_;
  std::optional<OpenedFile> file_;
  std::int64_t size_;
  Version version_;
  Version content_version_;
};

// Reads a shard from front to back, in large pieces, but only a little after each leap.
class Window {
 public:
  // This many readable bytes follow every view, for parsers that load whole vectors.
  static constexpr std::size_t kPadding = 64;

  // The bytes that it passes count as `weight` each toward the context's progress.
  explicit Window(const Shard& shard, TaskContext* context = nullptr, double weight = 1)
      : shard_(shard), context_(context), weight_(weight) {}

  const Shard& shard() const { return shard_; }
  std::int64_t size() const { return shard_.size(); }

  // At least `count` bytes, unless the shard ends sooner. They last until the next call.
  std::string_view from(std::int64_t offset, std::int64_t count = 1);

 private:
  const Shard& shard_;
  TaskContext* context_;
  double weight_;
  ByteBuffer bytes_;
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
  std::int64_t piece_ = 0;
  std::int64_t counted_ = 0;
};

}  // namespace infeed
