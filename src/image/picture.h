#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "image/border.h"
#include "image/canvas.h"
#include "image/decoder.h"
#include "image/geometry.h"
#include "image/patch.h"
#include "image/resampler.h"
#include "infeed/fields.h"

namespace infeed::image {

using transforms::Padding;

struct PictureOptions {
  static constexpr int kOwnPlanes = 0;  // As for a mask, whose planes are the bytes of its labels.

  int channels = 3;
  bool upright = false;
  ImageLimits limits{};
};

// An image on its way through a chain of transforms. Crops, resizes and flips only change a View,
// and point_ops wait in a list; pixels are drawn when the result is written, or when a step needs
// them. One thread at a time; it keeps its scratch space between images.
class Picture {
 public:
  // `strips` is of that image, if other pictures show it too.
  void open(StagedImage image, const PictureOptions& options, StripCache* strips = nullptr);

  // From a decoder that has just given `header`. It decodes only the part that is drawn from.
  void open(Decoder& decoder, const ImageHeader& header, const PictureOptions& options);

  Size size() const;
  const ImageHeader& header() const { return header_; }  // Of the source, until pixels are drawn.
  const PictureOptions& options() const { return options_; }

  // By which it has been turned upright, or 1.
  int applied_orientation() const { return applied_orientation_; }

  // What the calls below have done to its coordinates since it was opened.
  Geometry& geometry() { return geometry_; }

  // The box may reach outside the picture.
  void crop(const Box& box, const Border& border = {});
  void pad(const Padding& padding, const Border& border);
  void resize(Size size, Resampling resampling);
  void flip(Geometry::Flip flip);
  void flip_horizontally() { flip(Geometry::Flip::kHorizontal); }
  void flip_vertically() { flip(Geometry::Flip::kVertical); }

  // Pads by repeating the edges, for a filter that reaches past them. It is no move of the image.
  void add_margin(int pixels);

  void add_point_op(const PointOp& op);

  // Only flips may follow a patch.
  std::vector<Patch>& patches() { return patches_; }

  // Draws all that is waiting. A grey image may have one plane for its three channels.
  StagedImage pixels();

  // Goes on with what `draw(pixels, canvas)` makes of them.
  template <class Draw>
  void redraw(Draw draw) {
    const StagedImage from = pixels();
    draw(from, spare_canvas());
    show(spare_canvas());
  }

  // The pixels, with a plane for each channel, to change in place.
  Canvas& canvas();

  // For transforms to use as they like.
  struct Scratch {
    Buffer<std::int16_t> shorts;
    Buffer<float> floats;
    Buffer<double> doubles;
    Buffer<std::uint32_t> words;
    std::unique_ptr<Picture> copy;
  };
  Scratch& scratch() { return scratch_; }

  // For the steps that tell a chain's runs apart. Opening leaves it as it is.
  struct Use {
    std::int64_t record = 0;
    int crop = 0;  // Of a FiveCrop or a TenCrop.
  };
  Use& use() { return use_; }

  // Goes on as float32 of (height, width, channels), which can only be written.
  void set_floats(Tensor floats) { floats_ = std::move(floats); }

  // Ends the chain.
  void write(const OutputFormat& format, std::byte* out);

 private:
  Axis& across() { return transposed_ ? view_.y : view_.x; }
  Axis& down() { return transposed_ ? view_.x : view_.y; }

  void start(const ImageHeader& header, const PictureOptions& options);
  void narrow(const Box& box);
  void surround(Size size, int top, int left, const Border& border);
  bool needs_resampling() const;
  void draw(Finish finish);
  void copy(const Finish& finish);
  void write_floats(const Tensor& floats, const OutputFormat& format, std::byte* out);
  Canvas& spare_canvas() { return canvases_[shown_ == canvases_.data() ? 1 : 0]; }
  void show(Canvas& canvas);

  PictureOptions options_;
  ImageHeader header_;
  StagedImage source_{{}};
  Decoder* decoder_ = nullptr;    // Stands for `source_` until the first draw.
  StripCache* strips_ = nullptr;  // Of `source_`, until then too.
  Canvas* shown_ = nullptr;       // Holds `source_`, if that is ours.
  View view_;                     // Of the source as it is stored.
  bool transposed_ = false;       // Whether the view's rows are the picture's columns.
  std::vector<PointOp> point_ops_;
  std::vector<Patch> patches_;
  std::optional<Tensor> floats_;
  int applied_orientation_ = 1;
  Use use_;
  Geometry geometry_;
  Resampler resampler_;
  std::array<Canvas, 2> canvases_;
  Scratch scratch_;
};

}  // namespace infeed::image
