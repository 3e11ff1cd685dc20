#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "infeed/fields.h"

namespace infeed {

/// Makes single images as an Image field would, for a program that has its own loop over records.
/// The results need not have one size. Any thread may call, in a forked child too.
class ImageReader {
 public:
  /// It takes all of the field but its column, root and suffix. Throws ConfigError.
  explicit ImageReader(const Image& field);

  /// `key` decides the random numbers. Both throw DataError, and the second StorageError too.
  Tensor read(std::span<const std::uint8_t> file, std::uint64_t key) const;

  /// A local file is decoded once, into memory that a user's processes on the host share, until it
  /// changes. That memory lasts while any process that has used or held it lives.
  Tensor read(const std::filesystem::path& path, std::uint64_t key) const;

  /// Keeps that memory for as long as this process lives, as the parent of short-lived workers
  /// must.
  static void hold_cache();

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace infeed
