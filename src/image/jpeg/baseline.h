#pragma once

#include <span>

#include "image/jpeg/scan_decoder.h"

namespace infeed::image::jpeg {

// A JPEG of one scan, with entry points into that. It takes little more room than its file.
//
//   u32          the number of entry points
//   u32          the size of the headers
//   EntryPoint[]
//   u8[]         the file's headers, up to the data of its scan
//   u8[]         that data, as ScanData has it, and 16 zeros
struct IndexedJpeg {
  static IndexedJpeg from(Bytes entry);
  std::size_t size() const;
  void write(ByteBuffer& entry) const;

  std::span<const EntryPoint> points;
  Bytes headers;
  Bytes data;
};

// Turns the scans of a sequential Huffman JPEG of one or three components into packed coefficients.
// Only what it takes to draw `pixels` may be read from a result.
class BaselineDecoder {
 public:
  // Damage below those pixels goes unseen.
  StagedImage decode(Parser& parser, Box pixels, CoefficientPacker& packer);

  // Of the file that was last decoded, and whole. None if it has several scans, is huge, or would
  // need a large index.
  std::optional<IndexedJpeg> indexed(const Parser& parser) const;

  // The parser has read its headers.
  StagedImage decode(const Parser& parser, const IndexedJpeg& jpeg, const Box& pixels,
                     CoefficientPacker& packer);

 private:
  ScanDecoder scan_;
  McuPacker mcus_;
};

}  // namespace infeed::image::jpeg
