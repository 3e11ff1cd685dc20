#include "image/codecs/png_rows.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "image/kernels/unfilter.h"

namespace infeed::image {
namespace {

// The contents of the IDAT chunks, if they are intact and neighbours, and no EXIF follows them.
std::optional<std::vector<Bytes>> data_chunks(Bytes file) {
  constexpr std::size_t kSignatureBytes = 8;
  constexpr std::size_t kFrameBytes = 12;  // The length, the type and the checksum.
  std::vector<Bytes> found;
  bool has_ended = false;
  for (Bytes rest = file.subspan(kSignatureBytes); rest.size() >= kFrameBytes;) {
    const std::size_t size = load_big_endian32(rest.data());
    if (size > rest.size() - kFrameBytes) break;
    const std::string_view type = as_text(rest.subspan(4, 4));
    if (type == "IEND") return found;
    if (type == "IDAT") {
      if (has_ended || crc32_gzip_refl(0, &rest[4], 4 + size) != load_big_endian32(&rest[8 + size]))
        break;
      found.push_back(rest.subspan(8, size));
    } else if (!found.empty()) {
      if (type == "eXIf") break;
      has_ended = true;
    }
    rest = rest.subspan(kFrameBytes + size);
  }
  return std::nullopt;
}

// Gives whether the stream fills `out` exactly, with the right checksum.
bool inflate_chunks(std::span<const Bytes> chunks, std::span<std::uint8_t> out) {
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  state->next_out = out.data();
  state->avail_out = static_cast<std::uint32_t>(out.size());
  for (const Bytes chunk : chunks) {
    state->next_in = const_cast<std::uint8_t*>(chunk.data());
    state->avail_in = static_cast<std::uint32_t>(chunk.size());
    if (isal_inflate(state.get()) != ISAL_DECOMP_OK || state->avail_in != 0) return false;
  }
  return state->block_state == ISAL_BLOCK_FINISH && state->avail_out == 0;
}

}  // namespace

bool read_plain_png(Bytes file, int channels, Canvas& canvas) {
  const auto [height, width] = canvas.header().size();
  const std::size_t row_bytes = static_cast<std::size_t>(width) * channels;
  const std::size_t size = (row_bytes + 1) * height;
  const std::optional<std::vector<Bytes>> chunks = data_chunks(file);
  if (!chunks || size > std::numeric_limits<std::uint32_t>::max()) return false;
  ByteBuffer filtered;
  if (!inflate_chunks(*chunks, filtered.reset(size + kUnfilterPadding).first(size))) return false;

  std::vector<std::uint8_t> rows(2 * (row_bytes + kUnfilterPadding));
  std::uint8_t* above = rows.data();
  std::uint8_t* row = above + rows.size() / 2;
  for (int y = 0; y < height; ++y, std::swap(above, row)) {
    if (!unfilter_row({filtered.data() + y * (row_bytes + 1), row_bytes + 1}, channels, above, row))
      return false;
    canvas.set_row(y, row, channels);
  }
  return true;
}

}  // namespace infeed::image
