#pragma once

#include <array>

#include "image/border.h"
#include "image/jpeg/coefficient_packer.h"
#include "image/jpeg/parser.h"

namespace infeed::image::jpeg {

// Sorts the blocks of a scan's MCUs into the rows of their planes, and packs those that are wanted.
class McuPacker {
 public:
  // `pixels` may reach past the image. Both references must last until the scan has been added.
  void begin(const Parser& parser, const Box& pixels, CoefficientPacker& packer);

  // In MCUs.
  const Box& wanted() const { return wanted_; }

  // MCUs must come in order. They are numbered row by row.
  void add(int first, int count, const DenseBlock* blocks);

 private:
  void add_to_row(int row, int column, int count, const DenseBlock* blocks);

  const Parser* parser_ = nullptr;
  CoefficientPacker* packer_ = nullptr;
  Box wanted_{};
  int blocks_per_mcu_ = 0;
  std::array<std::array<RowWriter, 4>, 3> rows_;  // [component of the scan][row of the MCU]
};

}  // namespace infeed::image::jpeg
