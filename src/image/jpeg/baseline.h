#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "image/jpeg/coefficient_packer.h"
#include "image/jpeg/entropy.h"
#include "image/jpeg/parser.h"

namespace infeed::image::jpeg {

// Turns the scans of a sequential Huffman JPEG of one or three components into packed coefficients.
// It keeps its tables between files, since most cameras and programs write the same ones.
class BaselineDecoder {
 public:
  // Only what it takes to draw the first `rows` rows of pixels may be read from the result.
  // Damage below them goes unseen.
  StagedImage decode(Parser& parser, int rows, CoefficientPacker& packer);

 private:
  static constexpr int kPlanes = 3;

  void decode_scan(const Parser& parser, int rows, CoefficientPacker& packer);
  std::span<const BlockSlot> prepare_mcu(const Parser& parser, int mcus_x);
  void read_interval(Bytes file);
  void finish_interval(std::span<const BlockSlot> mcu);
  void restart(Bytes file, int index);

  std::array<HuffmanTable, 4> dc_tables_;
  std::array<AcTable, 4> ac_tables_;
  std::array<std::array<RowWriter, 4>, kPlanes> rows_;  // [component of the scan][row of the MCU]
  std::array<std::int16_t, kPlanes> predictions_{};
  std::array<BlockSlot, 10> slots_{};
  ByteBuffer unstuffed_;
  BitStream stream_;
  std::size_t offset_ = 0;  // In the file, of the marker after the data in `stream_`.
};

}  // namespace infeed::image::jpeg
