#pragma once

#include <array>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "image/border.h"
#include "image/boxes.h"
#include "image/kernels/warp.h"

namespace infeed::image {

class Picture;
class Geometry;

// A mask that goes through an image's transforms with it.
class Overlay {
 public:
  // As the geometry has moved it so far.
  virtual Tensor moved(const Geometry& geometry) = 0;

  // With what a user's code has made of that. Throws MisfitError.
  virtual void replace(const Tensor& mask, Size size) = 0;

 protected:
  ~Overlay() = default;
};

// What a chain of transforms did to an image's coordinates, for whatever must follow its pixels.
// Boxes are moved at once, since transforms look at them.
class Geometry {
 public:
  struct Crop {
    Box box;  // It may reach outside the image.
    PaddingMode mode;
  };
  struct Resize {
    Size size;
    bool floors = false;  // Whether a mask's nearest neighbour is OpenCV's.
  };
  enum class Flip { kHorizontal, kVertical, kDiagonal };
  struct Warp {
    Homography map;
    Size size;
    std::optional<PaddingMode> opencv_border{};
    bool moves_ellipses = false;    // In place of a box's corners, the ellipse within it.
    transforms::Point box_shift{};  // By which a library's boxes are off its pixels.
  };
  // A mask gets its fill there.
  struct Erase {
    Box box;
  };
  // A user's code has changed the size, and nothing tells how.
  struct UnknownResize {
    Size size;
  };
  using Move = std::variant<Crop, Resize, Flip, Warp, Erase, UnknownResize>;

  // Forgets the moves, and who follows them.
  void reset(Size size);

  // Forgets only the moves, after a user's code has moved the image and all that follows it.
  void restart(Size size);

  void add(const Move& move);

  // Of the upright image, before any transform.
  Size source_size() const { return source_size_; }

  // They must last until the next `reset`.
  std::vector<BoxList*>& boxes() { return boxes_; }
  std::vector<Overlay*>& masks() { return masks_; }

  // Where a point of that has gone. (0, 0) is the top left corner of the first pixel.
  transforms::Point map(transforms::Point point) const;

  // The way back, row by row, for the column vector (x, y, 1).
  std::array<double, 9> to_source() const;

  // Moves a picture of `source_size()` alike, by the nearest neighbour. Throws MisfitError if it
  // cannot follow.
  void apply(Picture& picture, const Fill& fill) const;

  // Opens a picture of one plane that is 1 where the result shows the image, and 0 in its padding.
  void draw_coverage(Canvas& canvas, Picture& picture) const;

 private:
  static void apply(std::span<const Move> moves, Picture& picture, const Fill& fill,
                    bool is_constant);

  Size source_size_;
  Size size_;
  std::vector<Move> moves_;
  std::vector<BoxList*> boxes_;
  std::vector<Overlay*> masks_;
};

}  // namespace infeed::image
