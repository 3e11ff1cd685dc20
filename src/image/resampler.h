#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/buffer.h"
#include "image/border.h"
#include "image/canvas.h"
#include "image/coefficients.h"
#include "image/filter.h"
#include "image/kernels/convolve.h"
#include "image/kernels/emit.h"
#include "image/kernels/point_ops.h"
#include "image/staged_image.h"
#include "image/strip_cache.h"

namespace infeed::image {

// All that one read of a staged image can do to it.
struct View {
  Axis x;
  Axis y;
  Resampling resampling = Interpolation::kBilinear;

  static View whole(Size size) { return {Axis::whole(size.width), Axis::whole(size.height)}; }
  Size size() const { return {y.count, x.count}; }
};

// What is done to rows once they are drawn, while they are still in the cache.
struct Finish {
  // Short enough that they are still in L1.
  static constexpr int kMostRows = 16;

  void apply(Canvas& canvas, int first_row, int end_row) const;

  std::span<const PointOp> point_ops{};
  const OutputFormat* format = nullptr;  // If they go on to a batch,
  std::byte* image = nullptr;            // at this position.
};

// Whether a view shrinks a plane so much that it is read at a reduced size.
bool is_reduced(const ImageHeader& header, int plane, const View& view);

// Draws a view of a staged image. It visits only the blocks that the view needs, resizes each
// plane straight to the output's size, a strip at a time, and converts colour only there.
// One thread at a time; it keeps its scratch space between images.
class Resampler {
 public:
  // Gives the pixels that `draw` will read from. `strips` is of that image.
  Box plan(const ImageHeader& header, const View& view, int channels, StripCache* strips = nullptr);

  // Draws what was last planned. A grey image gives a grey canvas, whatever `channels` was.
  void draw(StagedImage image, Canvas& canvas, const Finish& finish);

 private:
  struct Filters {
    Filter x;
    Filter y;
  };

  // One plane on its way through the first pass.
  struct Plane {
    const Filters* filters = nullptr;
    Buffer<std::int16_t> rows;
    RowRing ring;
    int next_row = 0;  // Where the next strip starts.
    int reduction = 1;
    StripCache* strips = nullptr;

    int block_side() const { return kBlockSide / reduction; }
  };

  int plane_count() const { return colour_ == Colour::kGrey ? 1 : 3; }
  void plan_filters(const ImageHeader& header);
  void add_strip(StagedImage image, int index);

  View view_;
  Colour colour_ = Colour::kGrey;  // Of the planes that are read.
  int channels_ = 0;
  FilterPlanner planner_;
  Filters full_;
  std::array<Filters, 3> subsampled_;
  std::array<Plane, 3> planes_;
  Buffer<std::int16_t> columns_;
  Buffer<std::int16_t> sums_;
  int strip_height_ = 0;
};

}  // namespace infeed::image
