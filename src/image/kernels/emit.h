#pragma once

#include <array>
#include <cstddef>

#include "image/staged_image.h"
#include "infeed/fields.h"

namespace infeed::image {

// How an image lies in a batch.
struct OutputFormat {
  DType dtype = DType::kUint8;
  Layout layout = Layout::kNhwc;
  int channels = 3;
  // A float is `level * scale + bias`: two roundings in float32, never a fused one.
  std::array<float, 3> scale{};
  std::array<float, 3> bias{};
  // For what is not read soon. The processor then need not fetch each line before it writes it.
  bool bypasses_cache = false;
};

// Writes rows [first_row, end_row) of a canvas to their place in the image at `out`, and nothing
// beside them. A grey canvas fills every channel.
void emit_rows(StagedImage canvas, int first_row, int end_row, const OutputFormat& format,
               std::byte* out);

// Before other threads may read what has bypassed the cache.
void finish_emitting();

// Writes `count` floats as a float type. They are padded as a canvas's rows are.
void emit_values(const float* values, int count, DType dtype, std::byte* out);

}  // namespace infeed::image
