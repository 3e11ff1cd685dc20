#include "image/jpeg/mcu_packer.h"

#include <algorithm>

namespace infeed::image::jpeg {

void McuPacker::begin(const Parser& parser, const Box& pixels, CoefficientPacker& packer) {
  parser_ = &parser;
  packer_ = &packer;
  const Size mcus = parser.mcus();
  wanted_ = cells_over(pixels, parser.pixels_per_mcu(), mcus);
  blocks_per_mcu_ = 0;
  for (int i = 0; i < parser.scan().component_count; ++i) {
    const int plane = parser.scan().components[i].index;
    packer.set_quant_table(plane, parser.quant_table(plane));
    const Size blocks = parser.blocks_per_mcu(i);
    for (int y = 0; y < blocks.height; ++y) rows_[i][y].reserve(mcus.width * blocks.width);
    blocks_per_mcu_ += blocks.height * blocks.width;
  }
}

void McuPacker::add(int first, int count, const DenseBlock* blocks) {
  const int width = parser_->mcus().width;
  for (int row = std::max(first / width, wanted_.top); row * width < first + count; ++row) {
    const int left = row * width + wanted_.left;
    const int begin = std::max(first, left);
    const int end = std::min(first + count, left + wanted_.size.width);
    if (begin >= end) continue;
    add_to_row(row, begin - row * width, end - begin,
               blocks + std::ptrdiff_t{begin - first} * blocks_per_mcu_);
  }
}

void McuPacker::add_to_row(int row, int column, int count, const DenseBlock* blocks) {
  for (int i = 0; i < parser_->scan().component_count; ++i) {
    const auto [height, width] = parser_->blocks_per_mcu(i);
    for (int y = 0; y < height; ++y, blocks += width) {
      RowWriter& writer = rows_[i][y];
      if (column == wanted_.left) writer.start(column * width);
      writer.append({blocks, count, width, blocks_per_mcu_}, packer_->packing());
      if (column + count == wanted_.left + wanted_.size.width)
        packer_->add_row(parser_->scan().components[i].index, row * height + y, writer);
    }
  }
}

}  // namespace infeed::image::jpeg
