#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/bytes.h"

// Riegeli/records, which ArrayRecord is built on. A file is chunks of records, and a header of 24
// bytes interrupts them at every multiple of 64 KiB. All of it throws DataError with the cause.
namespace infeed::riegeli {

inline constexpr std::int64_t kBlockBytes = 64 << 10;
inline constexpr std::int64_t kBlockHeaderBytes = 24;

// That a chunk's header takes, if a block's interrupts it.
inline constexpr std::int64_t kMostHeaderBytes = 40 + kBlockHeaderBytes;

std::uint64_t checksum(Bytes bytes);

// How far it is from a block's start to a chunk's. Nothing if the block's header is corrupt.
std::optional<std::int64_t> distance_to_chunk(Bytes block);

struct ChunkHeader {
  // Of the bytes from `offset` in the file on. Nothing if there are too few.
  static std::optional<ChunkHeader> at(Bytes bytes, std::int64_t offset);

  std::int64_t stored_bytes;  // Up to the next chunk.
  std::int64_t data_bytes;
  std::uint64_t data_checksum;
  char type;
  std::int64_t records;
  std::int64_t decoded_bytes;
};

// One thread at a time.
class ChunkDecoder {
 public:
  // Of a whole chunk, which must last as long as its records are in use.
  const std::vector<Bytes>& decode(Bytes chunk, std::int64_t offset);

  const std::vector<Bytes>& records() const { return records_; }

 private:
  ByteBuffer data_;
  ByteBuffer sizes_;
  ByteBuffer values_;
  std::vector<Bytes> records_;
};

}  // namespace infeed::riegeli
