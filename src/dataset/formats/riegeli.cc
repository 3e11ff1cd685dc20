#include "dataset/formats/riegeli.h"

#include <brotli/decode.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/handle.h"
#include "base/highway_hash.h"
#include "dataset/formats/protobuf.h"

namespace infeed::riegeli {
namespace {

constexpr std::int64_t kChunkHeaderBytes = kMostHeaderBytes - kBlockHeaderBytes;
constexpr std::int64_t kUsableBytes = kBlockBytes - kBlockHeaderBytes;
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 48;

// Of bytes that begin with that of the rest.
bool checksum_holds(Bytes bytes) {
  return load<std::uint64_t>(bytes.data()) == checksum(bytes.subspan(8));
}

// What `count` bytes of a chunk take, with the blocks' headers among them.
std::int64_t stored_size(std::int64_t offset, std::int64_t count) {
  return count +
         (count + (offset + kUsableBytes - 1) % kBlockBytes) / kUsableBytes * kBlockHeaderBytes;
}

// The first `count` bytes of a chunk, without those headers.
Bytes uninterrupted(Bytes chunk, std::int64_t offset, std::int64_t count, ByteBuffer& buffer) {
  if (stored_size(offset, count) == count) return chunk.first(count);
  buffer.clear();
  for (std::int64_t at = 0; count > 0;) {
    if ((offset + at) % kBlockBytes == 0) at += kBlockHeaderBytes;
    const std::int64_t run = std::min(count, kBlockBytes - (offset + at) % kBlockBytes);
    buffer.append(chunk.subspan(at, run));
    at += run;
    count -= run;
  }
  return buffer.view();
}

Bytes decompressed(char codec, Bytes stored, std::int64_t most, ByteBuffer& buffer) {
  if (codec == 0) return stored;
  if (codec != 'z' && codec != 'b') {
    fail<MisfitError>(
        "its chunk is compressed with {}, which infeed does not read. Write the file with zstd or "
        "brotli",
        codec == 's' ? "Snappy" : "an unknown codec");
  }
  protobuf::Reader reader(stored);
  std::size_t size = reader.varint();
  if (std::cmp_greater(size, most)) throw protobuf::Malformed();
  const Bytes in = reader.rest();
  const std::span<std::uint8_t> out = buffer.reset(size);
  if (codec == 'z') {
    thread_local const Handle<ZSTD_DCtx, ZSTD_freeDCtx> context(ZSTD_createDCtx());
    size = ZSTD_decompressDCtx(context.get(), out.data(), out.size(), in.data(), in.size());
  } else if (size > 0 && BrotliDecoderDecompress(in.size(), in.data(), &size, out.data()) !=
                             BROTLI_DECODER_RESULT_SUCCESS) {
    throw protobuf::Malformed();
  }
  if (size != out.size()) throw protobuf::Malformed();
  return out;
}

}  // namespace

std::uint64_t checksum(Bytes bytes) {
  constexpr std::uint64_t kRiegeli = 0x2F696C6567656952;
  constexpr std::uint64_t kRecords = 0x0A7364726F636572;
  return highway_hash(bytes, {kRiegeli, kRecords, kRiegeli, kRecords});
}

std::optional<std::int64_t> distance_to_chunk(Bytes block) {
  const auto [hash, previous, next] = load<std::array<std::uint64_t, 3>>(block.data());
  if (!checksum_holds(block.first(kBlockHeaderBytes)) || next > kLargestSize) return std::nullopt;
  return previous == 0 ? 0 : next;
}

std::optional<ChunkHeader> ChunkHeader::at(Bytes bytes, std::int64_t offset) {
  if (std::ssize(bytes) < stored_size(offset, kChunkHeaderBytes)) return std::nullopt;
  ByteBuffer buffer;
  const Bytes header = uninterrupted(bytes, offset, kChunkHeaderBytes, buffer);
  const auto [hash, size, data_hash, type_and_count, decoded] =
      load<std::array<std::uint64_t, 5>>(header.data());
  if (!checksum_holds(header) || std::max({size, type_and_count >> 8, decoded}) > kLargestSize)
    fail<DataError>("the checksum of its chunk's header is wrong, so the file is corrupt");
  const auto records = static_cast<std::int64_t>(type_and_count >> 8);
  const auto data_bytes = static_cast<std::int64_t>(size);
  // A chunk has a byte for each record, and does not end in a block's header or right after one.
  const std::int64_t past_block = (offset + records) % kBlockBytes;
  const std::int64_t least =
      records +
      (past_block == 0 ? 0 : std::max<std::int64_t>(kBlockHeaderBytes + 1 - past_block, 0));
  return ChunkHeader{std::max(stored_size(offset, kChunkHeaderBytes + data_bytes), least),
                     data_bytes,
                     data_hash,
                     static_cast<char>(type_and_count),
                     records,
                     static_cast<std::int64_t>(decoded)};
}

const std::vector<Bytes>& ChunkDecoder::decode(Bytes chunk, std::int64_t offset) {
  constexpr std::int64_t kLongestVarint = 10;
  records_.clear();
  const std::optional<ChunkHeader> header = ChunkHeader::at(chunk, offset);
  if (!header || header->stored_bytes > std::ssize(chunk)) fail<DataError>("its chunk is cut off");
  if (header->type != 'r') {
    fail<MisfitError>(
        "its chunk is transposed, which infeed does not read. Write the file without 'transpose'");
  }
  const Bytes data = uninterrupted(chunk, offset, kChunkHeaderBytes + header->data_bytes, data_)
                         .subspan(kChunkHeaderBytes);
  if (checksum(data) != header->data_checksum)
    fail<DataError>("the checksum of its chunk is wrong, so its bytes are corrupt");
  try {
    protobuf::Reader parts(data);
    const auto codec = static_cast<char>(parts.take(1)[0]);
    protobuf::Reader sizes(
        decompressed(codec, parts.length_delimited(), kLongestVarint * header->records, sizes_));
    protobuf::Reader values(decompressed(codec, parts.rest(), header->decoded_bytes, values_));
    while (std::ssize(records_) < header->records) records_.push_back(values.take(sizes.varint()));
  } catch (const protobuf::Malformed&) {
    records_.clear();
    fail<DataError>("its chunk cannot be decoded");
  }
  return records_;
}

}  // namespace infeed::riegeli
