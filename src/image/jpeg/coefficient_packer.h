#pragma once

#include <span>

#include "base/buffer.h"
#include "image/coefficients.h"
#include "image/jpeg/row_writer.h"

namespace infeed::image::jpeg {

// Puts packed coefficients together from rows of blocks, in any order.
class CoefficientPacker {
 public:
  // How the rows of the images from now on are to be packed.
  void set_packing(Packing packing) { packing_ = packing; }
  Packing packing() const { return packing_; }

  void begin(const ImageHeader& header);
  void set_quant_table(int plane, const QuantTable& table);
  // A row below the plane only fills an MCU.
  void add_row(int plane, int row, const RowWriter& writer);
  // The same, of blocks that lie side by side, from column `left` on.
  void pack_row(int plane, int row, std::span<const DenseBlock> blocks, int left = 0);
  StagedImage finish(int scans);

 private:
  Packing packing_ = Packing::kTight;
  ImageHeader header_;
  ByteBuffer bytes_;
  RowWriter row_;
};

}  // namespace infeed::image::jpeg
