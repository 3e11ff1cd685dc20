#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "storage/shard.h"

// All throw DataError with the cause and the way out, for the caller to add the file.
namespace infeed {

// Gives what a compressed file holds, from front to back.
class Decompressor {
 public:
  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  // Gives how much of `out` it filled; zero only at the end.
  virtual std::size_t next(std::span<std::uint8_t> out) = 0;

  // How many of the file's bytes it has taken.
  virtual std::int64_t consumed() const = 0;

  // The name of what it holds, if the format keeps one.
  virtual std::string member_name() const { return {}; }
};

// Whether a file that begins so is gzip, zlib, Zstandard, bzip2, xz or ZIP. Throws for a file that
// is packed in some other well-known way.
bool is_compressed(std::string_view head);

// Of such a file.
std::unique_ptr<Decompressor> make_decompressor(Window& from);

}  // namespace infeed
