#include "image/picture.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "image/kernels/copy.h"
#include "image/limits.h"

namespace infeed::image {
namespace {

// Colours beyond RGB are clipped after a fused resize, but before it in Pillow. That shows only
// in pictures as sharp as icons, so those of up to this many pixels are converted first.
constexpr std::int64_t kSmallPicture = 96 * 96;

void crop_axis(Axis& axis, int offset, int count) {
  assert(offset >= 0 && count > 0 && offset + count <= axis.count);
  if (axis.flipped) offset = axis.count - offset - count;
  if (axis.resizes()) {
    axis.first += offset;
  } else {
    axis.begin += offset;
    axis.length = axis.resized = count;
  }
  axis.count = count;
}

}  // namespace

void Picture::open(StagedImage image, const PictureOptions& options, StripCache* strips) {
  source_ = image;
  strips_ = strips;
  decoder_ = nullptr;
  start(image.header(), options);
}

void Picture::open(Decoder& decoder, const ImageHeader& header, const PictureOptions& options) {
  if (header.encoding == Encoding::kPixels) return open(decoder.whole(), options);
  decoder_ = &decoder;
  strips_ = nullptr;
  start(header, options);
}

void Picture::start(const ImageHeader& header, const PictureOptions& options) {
  // Whoever staged the image may have had other limits.
  checked_size(header.width, header.height, options.limits);
  check_scans(header.scans, options.limits);
  options_ = options;
  if (options.channels == PictureOptions::kOwnPlanes) options_.channels = header.plane_count();
  header_ = header;
  view_ = View::whole(header.size());
  shown_ = nullptr;
  point_ops_.clear();
  patches_.clear();
  floats_.reset();
  geometry_.reset(header.size());

  const int orientation = applied_orientation_ = header.applied_orientation(options.upright);
  transposed_ = orientation >= 5;
  const int turn = (orientation - 1) % 4;
  if (turn == 1 || turn == 2) flip_horizontally();
  if (turn == 2 || turn == 3) flip_vertically();
  geometry_.reset(size());
}

Size Picture::size() const {
  if (floats_) return {static_cast<int>(floats_->shape[0]), static_cast<int>(floats_->shape[1])};
  return transposed_ ? Size{view_.x.count, view_.y.count} : view_.size();
}

void Picture::narrow(const Box& box) {
  crop_axis(across(), box.left, box.size.width);
  crop_axis(down(), box.top, box.size.height);
}

void Picture::crop(const Box& box, const Border& border) {
  geometry_.add(Geometry::Crop{box, border.mode});
  const int top = std::max(box.top, 0);
  const int left = std::max(box.left, 0);
  const Size kept{std::min(box.top + box.size.height, size().height) - top,
                  std::min(box.left + box.size.width, size().width) - left};
  if (kept == box.size) return narrow(box);
  if (border.mode != PaddingMode::kConstant) return surround(box.size, -box.top, -box.left, border);

  if (kept.height > 0 && kept.width > 0) {
    narrow({top, left, kept});
    return surround(box.size, top - box.top, left - box.left, border);
  }
  narrow({0, 0, {1, 1}});
  redraw([&](StagedImage from, Canvas& to) {
    to.reset(checked_size(box.size.width, box.size.height, options_.limits), options_.channels);
    draw_with_border(from, {}, 0, 0, border, to);
  });
}

void Picture::pad(const Padding& padding, const Border& border) {
  crop(
      {-padding.top,
       -padding.left,
       {size().height + padding.top + padding.bottom, size().width + padding.left + padding.right}},
      border);
}

void Picture::add_margin(int pixels) {
  if (pixels == 0) return;
  surround({size().height + 2 * pixels, size().width + 2 * pixels}, pixels, pixels,
           {PaddingMode::kEdge});
}

// Puts the picture at (left, top) of one of `size`.
void Picture::surround(Size size, int top, int left, const Border& border) {
  checked_size(size.width, size.height, options_.limits);
  if (needs_resampling() || !point_ops_.empty() || transposed_ || view_.x.flipped ||
      view_.y.flipped)
    pixels();
  Canvas& canvas = spare_canvas();
  canvas.reset(size, options_.channels);
  draw_with_border(source_, {view_.y.begin, view_.x.begin, view_.size()}, top, left, border,
                   canvas);
  show(canvas);
}

void Picture::resize(Size new_size, Resampling resampling) {
  using enum Resampling::Style;
  geometry_.add(Geometry::Resize{new_size, resampling.is_opencv()});
  const auto [height, width] = size();
  if (new_size == size()) return;
  if (resampling.style == kAreaToShrink)
    resampling.style = new_size.height < height || new_size.width < width ? kArea : kOpenCv;
  if (resampling.style == kArea && (new_size.height > height || new_size.width > width))
    resampling.style = kAreaOfTwo;

  // These two lean to one side, so they alone do not commute with a flip.
  const bool leans = resampling.is_nearest() || resampling.style == kAreaOfTwo;
  const bool flipped = view_.x.flipped || view_.y.flipped;
  const bool sharp_colours = header_.colour == Colour::kYCbCr && options_.channels == 3 &&
                             std::int64_t{view_.x.count} * view_.y.count <= kSmallPicture;
  if (view_.x.resizes() || view_.y.resizes() || !point_ops_.empty() || sharp_colours ||
      (flipped && leans)) {
    pixels();
  }
  view_.resampling = resampling;
  across().resized = across().count = new_size.width;
  down().resized = down().count = new_size.height;
}

void Picture::flip(Geometry::Flip flip) {
  geometry_.add(flip);
  if (flip == Geometry::Flip::kDiagonal) {
    transposed_ = !transposed_;
    return;
  }
  const bool is_horizontal = flip == Geometry::Flip::kHorizontal;
  Axis& axis = is_horizontal ? across() : down();
  axis.flipped = !axis.flipped;
  for (Patch& patch : patches_) {
    int& start = is_horizontal ? patch.box.left : patch.box.top;
    start = axis.count - start - (is_horizontal ? patch.box.size.width : patch.box.size.height);
  }
}

void Picture::add_point_op(const PointOp& op) {
  if (point_ops_.empty() || point_ops_.back().kind != PointOp::Kind::kTables ||
      op.kind != PointOp::Kind::kTables)
    return point_ops_.push_back(op);
  for (int plane = 0; plane < 3; ++plane) {
    for (std::uint8_t& level : point_ops_.back().tables[plane]) level = op.tables[plane][level];
  }
}

StagedImage Picture::pixels() {
  draw({});
  if (std::exchange(transposed_, false)) {
    spare_canvas().reset({header_.width, header_.height}, header_.plane_count());
    transpose_pixels(source_, spare_canvas());
    show(spare_canvas());
  }
  return source_;
}

Canvas& Picture::canvas() {
  pixels();
  if (shown_ == nullptr || header_.plane_count() < options_.channels) surround(size(), 0, 0, {});
  return *shown_;
}

void Picture::write(const OutputFormat& format, std::byte* out) {
  if (floats_) return write_floats(*floats_, format, out);
  if (transposed_) pixels();
  draw({.format = &format, .image = out});
  if (format.bypasses_cache) finish_emitting();
  for (const Patch& patch : patches_) patch.paint(size(), format, scratch_.floats, out);
}

void Picture::write_floats(const Tensor& floats, const OutputFormat& format, std::byte* out) {
  const std::span<const float> values = floats.values<float>();
  const std::size_t planes = format.layout == Layout::kNchw ? format.channels : 1;
  const std::size_t count = values.size() / planes;
  const std::span<float> plane = scratch_.floats.reset(round_up(count, kRowAlignment));
  std::ranges::fill(plane.subspan(count), 0);
  for (std::size_t first = 0; first < planes; ++first) {
    for (std::size_t i = 0; i < count; ++i) plane[i] = values[first + i * planes];
    emit_values(plane.data(), static_cast<int>(count), format.dtype,
                out + first * count * size_of(format.dtype));
  }
}

bool Picture::needs_resampling() const {
  return header_.encoding != Encoding::kPixels || view_.x.resizes() || view_.y.resizes() ||
         header_.plane_count() > options_.channels;
}

// Afterwards the source holds just what the view showed.
void Picture::draw(Finish finish) {
  finish.point_ops = point_ops_;
  const bool whole = view_.size() == header_.size() && !view_.x.flipped && !view_.y.flipped;
  if (needs_resampling()) {
    checked_size(view_.x.count, view_.y.count, options_.limits);
    const Box read =
        resampler_.plan(header_, view_, options_.channels, std::exchange(strips_, nullptr));
    if (decoder_ != nullptr) source_ = std::exchange(decoder_, nullptr)->part(read);
    resampler_.draw(source_, spare_canvas(), finish);
    show(spare_canvas());
  } else if (whole && shown_ != nullptr) {
    for (int y = 0; y < header_.height; y += Finish::kMostRows)
      finish.apply(*shown_, y, std::min(y + Finish::kMostRows, header_.height));
  } else if (!whole || !point_ops_.empty()) {
    copy(finish);
  } else if (finish.format != nullptr) {
    emit_rows(source_, 0, header_.height, *finish.format, finish.image);
  }
  point_ops_.clear();
}

void Picture::copy(const Finish& finish) {
  constexpr int kRowsAtOnce = 2 * Finish::kMostRows;
  const auto [height, width] = view_.size();
  const auto stride = static_cast<std::ptrdiff_t>(row_stride(header_.width));
  Canvas& canvas = spare_canvas();
  canvas.reset(view_.size(), header_.plane_count());
  for (int y = 0; y < height; y += kRowsAtOnce) {
    const int rows = std::min(kRowsAtOnce, height - y);
    const ChannelRows from = channel_rows(
        source_, view_.y.begin + (view_.y.flipped ? height - 1 - y : y), view_.x.begin);
    for (int plane = 0; plane < header_.plane_count(); ++plane) {
      copy_rows({from[plane],
                 view_.y.flipped ? -stride : stride,
                 canvas.row(plane, y),
                 {rows, width},
                 view_.x.flipped});
    }
    finish.apply(canvas, y, y + rows);
  }
  show(canvas);
}

void Picture::show(Canvas& canvas) {
  shown_ = &canvas;
  source_ = canvas.image();
  header_ = source_.header();
  view_ = View::whole(header_.size());
}

}  // namespace infeed::image
