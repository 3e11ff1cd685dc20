#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "image/jpeg/dense_block.h"
#include "image/jpeg/huffman.h"
#include "image/jpeg/scan_data.h"

// The four kinds of scan of a progressive JPEG (T.81, G.1.2).
namespace infeed::image::jpeg {

// One component of a scan, and what the scans so far have told of it.
struct ProgressivePlane {
  DenseBlock* blocks = nullptr;
  std::uint64_t* masks = nullptr;  // For each block, the positions of AC values that are not zero.
  std::ptrdiff_t stride = 0;       // In blocks.
  const HuffmanTable* codes = nullptr;
};

// Decodes the first `rows` rows of MCUs. Gives whether their data was flawless.
bool decode_progressive_scan(const Parser& parser, const ScanData& data,
                             const std::array<ProgressivePlane, 3>& planes, int rows);

}  // namespace infeed::image::jpeg
