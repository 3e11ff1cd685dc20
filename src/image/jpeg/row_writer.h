#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "image/jpeg/dense_block.h"

namespace infeed::image::jpeg {

// Runs of blocks that are neighbours in a row, as they lie among the others of their MCUs.
struct BlockRuns {
  const DenseBlock* first;
  int count;
  int length = 1;
  int stride = 1;  // From the start of one run to the next.
};

enum class Packing {
  kTight,
  kQuick,  // For what is drawn once: each coefficient takes a byte, even if it is zero.
};

// Packs one row of blocks.
class RowWriter {
 public:
  // For `blocks` blocks, which may run past the plane's edge to fill an MCU.
  void reserve(int blocks);

  // Starts a row at `column`. The blocks before it must not be read.
  void start(int column);

  void append(const BlockRuns& runs, Packing packing);

  Bytes bytes() const { return {bytes_.data(), end_}; }
  std::span<const std::uint16_t> group_sizes() const { return group_sizes_; }

 private:
  ByteBuffer bytes_;
  std::vector<std::uint16_t> group_sizes_;
  std::uint8_t* end_ = nullptr;
  int column_ = 0;
};

}  // namespace infeed::image::jpeg
