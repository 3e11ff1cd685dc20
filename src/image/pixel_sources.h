#pragma once

#include <cstdint>
#include <vector>

#include "image/picture.h"

namespace infeed::image {

// Which pixel of an image each one of its result shows, so that arrays of any type can follow it.
// It finds that by moving a picture of the pixels' numbers. One thread at a time.
class PixelSources {
 public:
  // Gives the size of the result. Throws as the geometry does.
  Size trace(const Geometry& geometry);

  // `values` has the channels last, and each has the size of `fill`: 1, 2, 4 or 8 bytes.
  void gather(Bytes values, int channels, Bytes fill, Layout layout, std::byte* out) const;

 private:
  template <class T>
  void gather_as(Bytes values, std::size_t channels, Bytes fill, Layout layout,
                 std::byte* out) const;

  Canvas numbers_;
  Picture picture_;
  std::vector<std::uint64_t> sources_;  // Counted from 1, with 0 for padding.
};

}  // namespace infeed::image
