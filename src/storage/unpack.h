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
  std::string name;               // Within an archive.
  std::int64_t stored_bytes = 0;  // That it took.
};

// The start of what a compressed file holds.
UnpackedHead unpacked_head(const Shard& shard, std::size_t count);

// Gives a file's bytes from front to back, with a call's worth of them in `out`. It gives zero only
// at the end.
using Pull = std::function<std::size_t(std::span<std::uint8_t> out)>;

Pull reading(Window& from);

// Past 256 MiB, what grows more than `max_expansion` times is refused.
Pull decompressing(Window& from, double max_expansion);
void decompress(Window& from, double max_expansion, const Sink& to);

// `encoding` is one of iconv's names. Throws ConfigError for another.
Pull converting_to_utf8(Pull from, const std::string& encoding);
void convert_to_utf8(Window& from, const std::string& encoding, const Sink& to);

}  // namespace infeed
