#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/buffer.h"
#include "image/coefficients.h"

namespace infeed::image::jpeg {

// The values of one block while it is being decoded. The mask is kept apart, in a register.
struct BlockDraft {
  std::array<std::int8_t, kBlockArea + 8> values{};  // With room for a decoder's wide stores.
  std::array<std::uint8_t, kBlockArea * kPatchBytes> patches{};
  int patch_count = 0;

  // Sets the `index`-th non-zero AC value, which is at `zigzag`.
  [[gnu::always_inline]] void set(int index, int zigzag, int value) {
    values[index] = static_cast<std::int8_t>(value);
    if (value != values[index]) patch(kZigzagPositions[zigzag], value);
  }

  void patch(int position, int value) {
    std::uint8_t* entry = &patches[patch_count++ * kPatchBytes];
    *entry = static_cast<std::uint8_t>(position);
    store(static_cast<std::int16_t>(value), entry + 1);
  }
};

// One row of blocks while it is being decoded.
class RowWriter {
 public:
  // For `blocks` blocks, which may run past the plane's edge to fill an MCU.
  void reserve(int blocks) {
    bytes_.resize(static_cast<std::size_t>(blocks) * kLargestBlockBytes);
    marks_.resize(blocks / kBlocksPerMark + 1);
    clear();
  }

  void clear() {
    end_ = bytes_.data();
    blocks_ = 0;
  }

  [[gnu::always_inline]] void append(std::int16_t dc, std::uint64_t mask, BlockDraft& draft) {
    std::uint8_t* out = end_;
    if (blocks_ % kBlocksPerMark == 0) {
      marks_.data()[blocks_ / kBlocksPerMark] = static_cast<std::uint32_t>(out - bytes_.data());
    }
    ++blocks_;
    const auto head = static_cast<std::int16_t>(dc * (1 << kLengthBits));
    if (head >> kLengthBits != dc) [[unlikely]]
      draft.patch(0, dc);
    const bool wide = draft.patch_count != 0;
    const int length = wide ? 8 : (71 - std::countl_zero(mask)) / 8;
    store(static_cast<std::int16_t>(head | (length + (wide ? 1 : 0))), out);
    store(mask, out + 2);
    out += 2 + length;
    std::memcpy(out, draft.values.data(), kBlockArea);
    out += std::popcount(mask);
    if (wide) [[unlikely]] {
      *out++ = static_cast<std::uint8_t>(draft.patch_count);
      out = std::copy_n(draft.patches.data(), draft.patch_count * kPatchBytes, out);
      draft.patch_count = 0;
    }
    end_ = out;
  }

  Bytes bytes() const { return {bytes_.data(), end_}; }
  std::uint32_t mark(int index) const { return marks_.data()[index]; }

 private:
  ByteBuffer bytes_;
  Buffer<std::uint32_t> marks_;
  std::uint8_t* end_ = nullptr;
  unsigned blocks_ = 0;
};

// Puts packed coefficients together from rows of blocks, in any order.
class CoefficientPacker {
 public:
  void begin(const ImageHeader& header);
  void set_quant_table(int plane, const QuantTable& table);
  // Takes the blocks of `writer` and clears it. A row below the plane only fills an MCU.
  void add_row(int plane, int row, RowWriter& writer);
  StagedImage finish(int scans);

 private:
  ImageHeader header_;
  ByteBuffer bytes_;
};

}  // namespace infeed::image::jpeg
