#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "base/bytes.h"
#include "image/border.h"
#include "image/canvas.h"

namespace infeed::image {

// The labels of a mask, as its file or array holds them.
struct Labels {
  Size size{};
  std::vector<std::int32_t> values{};  // Row by row.
  std::uint8_t orientation = 1;
  bool always_upright = false;
};

// On a canvas they have one plane if all are from 0 to 255, and otherwise three, lowest byte first.
inline constexpr std::int32_t kLargestLabel = (1 << 23) - 1;

// All throw DataError with the cause, for the caller to add the file.

Labels decode_labels(Bytes file, const ImageLimits& limits);

// That an encoded mask is of a format that keeps its values.
void check_lossless(Bytes file);

Labels labels_of_colours(StagedImage pixels, const std::map<Fill, int>& colours);

// `fill` is a label that the canvas must be able to hold too.
void draw_labels(const Labels& labels, int fill, Canvas& canvas);

Fill label_bytes(int label);

// As uint8, int16, int32, int64 or float32.
void emit_labels(StagedImage image, DType dtype, std::byte* out);

// Of a row of samples of 1, 2, 4, 8 or 16 bits, with the first in a byte's highest bits.
inline int packed_sample(const std::uint8_t* row, int index, int bits) {
  if (bits == 16) return load<std::uint16_t>(row + 2 * index);
  return row[index * bits / 8] >> (8 - bits - index * bits % 8) & ((1 << bits) - 1);
}

// The label of a pixel in colour, which must be a grey.
std::int32_t grey_label(int red, int green, int blue);

}  // namespace infeed::image
