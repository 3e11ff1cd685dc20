#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/buffer.h"
#include "image/staged_image.h"

namespace infeed::image {

// The strips of one JPEG, kept whole for several views that would each run the IDCT on their parts.
// One thread at a time.
class StripCache {
 public:
  // With fewer views, or more pixels than stay in the processor's cache, it does not pay.
  static bool pays_for(const ImageHeader& header, int views);

  // For another image.
  void reset(const ImageHeader& header);

  // The strip from `first_row` on, which is a multiple of the strips' height.
  const std::int16_t* strip(StagedImage image, int plane, int first_row);

 private:
  struct Plane {
    Buffer<std::int16_t> columns;
    std::vector<bool> is_made;  // For each strip.
  };

  std::array<Plane, 3> planes_;
};

}  // namespace infeed::image
