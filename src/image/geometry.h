#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "image/border.h"
#include "image/kernels/warp.h"

namespace infeed::image {

class Picture;

// What a chain of transforms did to an image's coordinates, for whatever must follow its pixels.
class Geometry {
 public:
  struct Crop {
    Box box;  // It may reach outside the image.
    PaddingMode mode;
  };
  struct Resize {
    Size size;
  };
  enum class Flip { kHorizontal, kVertical };
  struct Warp {
    Homography map;
    Size size;
  };
  // A user's code has changed the size, and nothing tells how.
  struct UnknownResize {
    Size size;
  };
  using Move = std::variant<Crop, Resize, Flip, Warp, UnknownResize>;

  void reset(Size size) {
    source_size_ = size;
    moves_.clear();
  }
  void add(const Move& move) { moves_.push_back(move); }

  // Of the upright image, before any transform.
  Size source_size() const { return source_size_; }

  // Where a point of that has gone. (0, 0) is the top left corner of the first pixel.
  transforms::Point map(transforms::Point point) const;

  // Moves a picture of `source_size()` alike, by the nearest neighbour. Throws MisfitError if it
  // cannot follow.
  void apply(Picture& picture, const Fill& fill) const;

 private:
  Size source_size_;
  std::vector<Move> moves_;
};

}  // namespace infeed::image
