#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "storage/shard.h"

// All throw DataError with the cause and the way out, for the caller to add the file.
namespace infeed {

using Sink = std::function<void(Bytes)>;

struct UnpackedHead {
  std::string bytes;
  std::string name;  // Within an archive.
};

// The start of what a compressed file holds.
UnpackedHead unpacked_head(const Shard& shard, std::size_t count);

// Past 256 MiB, what grows more than `max_expansion` times is refused.
void decompress(Window& from, double max_expansion, const Sink& to);

// `encoding` is one of iconv's names. Throws ConfigError for another.
void convert_to_utf8(Window& from, const std::string& encoding, const Sink& to);

}  // namespace infeed
