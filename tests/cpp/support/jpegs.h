#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/random.h"
#include "image/staged_image.h"
#include "support/files.h"

// JPEGs that libjpeg writes and reads, as the reference.
namespace infeed::test {

struct JpegRecipe {
  int width = 64;
  int height = 48;
  int components = 3;
  int luma_blocks_x = 2;
  int luma_blocks_y = 2;
  int quality = 90;
  int restart_interval = 0;
  bool optimized = false;
  bool progressive = false;
  int noise = 40;  // Levels, on top of smooth waves.
  std::uint64_t seed = 0;
  int flat_rows = 0;  // At the top, which take next to no data.

  static JpegRecipe random(Random& random);
};

File make_jpeg(const JpegRecipe& recipe);

// [plane][block, row by row][place, row by row]
using Coefficients = std::vector<std::vector<std::array<std::int16_t, 64>>>;

Coefficients coefficients_by_libjpeg(const File& jpeg);
Coefficients coefficients_of(image::StagedImage staged);

}  // namespace infeed::test
