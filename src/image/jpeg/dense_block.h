#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/buffer.h"
#include "image/coefficients.h"

namespace infeed::image::jpeg {

// All the coefficients of a block, in zigzag order. It is aligned to its size, so that the low bits
// of a coefficient's address are its position.
struct alignas(2 * kBlockArea) DenseBlock {
  std::array<std::int16_t, kBlockArea> values;
};

// Scratch space for such blocks.
class DenseBlocks {
 public:
  // They hold anything.
  DenseBlock* reset(std::size_t count) {
    std::uint8_t* bytes = bytes_.reset((count + 1) * sizeof(DenseBlock)).data();
    const std::size_t gap = -reinterpret_cast<std::uintptr_t>(bytes) % sizeof(DenseBlock);
    return reinterpret_cast<DenseBlock*>(bytes + gap);
  }

 private:
  ByteBuffer bytes_;
};

}  // namespace infeed::image::jpeg
