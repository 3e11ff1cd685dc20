#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "image/border.h"
#include "image/jpeg/coefficient_packer.h"
#include "image/jpeg/progressive_scan.h"

namespace infeed::image::jpeg {

// Turns a progressive Huffman JPEG of one or three components into packed coefficients.
class ProgressiveDecoder {
 public:
  // Only what it takes to draw `pixels` may be read from the result, and damage below them goes
  // unseen. Gives none for a file with any flaw, since libjpeg judges which of those do harm.
  std::optional<StagedImage> decode(const Parser& parser, const Box& pixels,
                                    CoefficientPacker& packer);

 private:
  static constexpr std::int8_t kUnseen = -1;

  struct Plane {
    DenseBlocks memory;
    Buffer<std::uint64_t> masks;
    ProgressivePlane view;
    Box wanted{};                                       // In blocks.
    std::array<std::int8_t, kBlockArea> lowest_bits{};  // That are known, for each position.
  };

  std::optional<StagedImage> decode_and_pack(const Parser& parser, const Box& pixels,
                                             CoefficientPacker& packer);
  void begin(const Frame& frame, const Box& pixels);
  bool decode_scans(Parser& parser, CoefficientPacker& packer);
  bool note_progress(const Scan& scan);

  std::array<Plane, 3> planes_;
  int end_row_ = 0;  // Of the pixels.
  std::array<HuffmanTable, 3> codes_;
  ScanData data_;
};

}  // namespace infeed::image::jpeg
