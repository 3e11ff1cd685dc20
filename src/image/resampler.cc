#include "image/resampler.h"

#include <algorithm>
#include <bit>

#include "image/kernels/strip.h"

namespace infeed::image {
namespace {

// From here on, a reduced read keeps photos over 45 dB from Pillow's.
constexpr int kLeastShrinkToReduce = 8;

// Where libjpeg-turbo, and so Pillow, upsamples with a triangle rather than by repeating.
bool upsamples_smoothly(const PlaneHeader& plane) {
  if (plane.step_x == 2) return plane.step_y <= 2 && plane.width > 2;
  return plane.step_x == 1 && plane.step_y == 2;
}

bool same_sampling(const PlaneHeader& a, const PlaneHeader& b) {
  return a.step_x == b.step_x && a.step_y == b.step_y;
}

}  // namespace

void Finish::apply(Canvas& canvas, int first_row, int end_row) const {
  if (!point_ops.empty()) apply_point_ops(point_ops, canvas, first_row, end_row);
  if (format != nullptr) emit_rows(canvas.image(), first_row, end_row, *format, image);
}

bool is_reduced(const ImageHeader& header, int plane, const View& view) {
  const auto shrinks = [](const Axis& axis, int step) {
    return axis.length / step / axis.resized >= kLeastShrinkToReduce;
  };
  return header.encoding == Encoding::kCoefficients &&
         view.resampling.style == Resampling::Style::kAntialiased &&
         !view.resampling.is_nearest() && shrinks(view.x, header.planes[plane].step_x) &&
         shrinks(view.y, header.planes[plane].step_y);
}

void Resampler::plan_filters(const ImageHeader& header) {
  planner_.plan(view_.x, view_.resampling, full_.x);
  planner_.plan(view_.y, view_.resampling, full_.y);
  for (int i = 0; i < plane_count(); ++i) {
    const PlaneHeader& plane = header.planes[i];
    const int reduction = planes_[i].reduction = is_reduced(header, i, view_) ? kReduction : 1;
    if (plane.step_x * plane.step_y * reduction == 1) {
      planes_[i].filters = &full_;
    } else if (i > 0 && same_sampling(plane, header.planes[i - 1])) {
      planes_[i].filters = planes_[i - 1].filters;
    } else {
      const bool smooth = reduction == 1 && upsamples_smoothly(plane);
      Filters& filters = subsampled_[i];
      planner_.fold_upsampling(full_.x, plane.step_x * reduction, smooth && plane.step_x == 2,
                               divide_up(plane.width, reduction), filters.x);
      planner_.fold_upsampling(full_.y, plane.step_y * reduction, smooth && plane.step_y == 2,
                               divide_up(plane.height, reduction), filters.y);
      if (view_.x.flipped) flip(filters.x);
      planes_[i].filters = &filters;
    }
  }
  if (view_.x.flipped) flip(full_.x);
}

Box Resampler::plan(const ImageHeader& header, const View& view, int channels, StripCache* strips) {
  const bool luma_alone = header.colour == Colour::kYCbCr && channels == 1;
  view_ = view;
  colour_ = luma_alone ? Colour::kGrey : header.colour;
  channels_ = std::min(channels, plane_count());
  plan_filters(header);

  int top = header.height;
  int left = header.width;
  int bottom = 0;
  int right = 0;
  strip_height_ = strip_height();
  const std::size_t stride = row_stride(view.x.count);
  sums_.resize(3 * stride);
  for (int i = 0; i < plane_count(); ++i) {
    Plane& plane = planes_[i];
    const auto& [horizontal, vertical] = *plane.filters;
    const auto ring_rows = std::bit_ceil<unsigned>(vertical.taps + strip_height_);
    plane.ring = {plane.rows.resize(ring_rows * stride), stride, static_cast<int>(ring_rows - 1)};
    plane.strips = plane.reduction == 1 ? strips : nullptr;
    const int alignment = plane.strips != nullptr ? strip_height_ : plane.block_side();
    plane.next_row = plane.ring.origin = vertical.begin / alignment * alignment;
    const int step_y = plane.reduction * header.planes[i].step_y;
    const int step_x = plane.reduction * header.planes[i].step_x;
    top = std::min(top, vertical.begin * step_y);
    left = std::min(left, horizontal.begin * step_x);
    bottom = std::max(bottom, vertical.end * step_y);
    right = std::max(right, horizontal.end * step_x);
  }
  return {top, left, {bottom - top, right - left}};
}

void Resampler::add_strip(StagedImage image, int index) {
  Plane& plane = planes_[index];
  const auto& [horizontal, vertical] = *plane.filters;
  const int side = plane.block_side();
  const StripBlocks blocks{.first_row = plane.next_row / side,
                           .end_row = divide_up(vertical.end, side),
                           .first_column = horizontal.begin / side,
                           .end_column = divide_up(horizontal.end, side)};
  const std::size_t width = (blocks.end_column - blocks.first_column) * side;
  std::int16_t* columns = columns_.resize(width * strip_height_);
  const std::int16_t* strip = columns;
  if (plane.strips != nullptr) {
    strip = plane.strips->strip(image, index, plane.next_row) +
            blocks.first_column * side * strip_height_;
  } else if (plane.reduction > 1) {
    reduced_strip(image, index, blocks, columns);
  } else if (image.header().encoding == Encoding::kCoefficients) {
    strip_from_coefficients(image, index, blocks, columns);
  } else {
    strip_from_pixels(image, index, blocks, columns);
  }
  convolve_columns(strip, blocks.first_column * side, horizontal, plane.ring.row(plane.next_row),
                   plane.ring.stride);
  plane.next_row += strip_height_;
}

void Resampler::draw(StagedImage image, Canvas& canvas, const Finish& finish) {
  const auto [height, width] = view_.size();
  canvas.reset(view_.size(), channels_);

  const auto stride = static_cast<std::ptrdiff_t>(row_stride(width));
  Band band{.colour = colour_,
            .channels = channels_,
            .width = width,
            .out_stride = view_.y.flipped ? -stride : stride,
            .scratch = sums_.data()};
  for (int i = 0; i < plane_count(); ++i)
    band.sources[i] = {planes_[i].ring, &planes_[i].filters->y};

  for (int y = 0; y < height; y = band.end_row) {
    band.first_row = y;
    band.end_row = std::min(y + Finish::kMostRows, height);
    for (int i = 0; i < plane_count(); ++i) {
      const Filter& vertical = planes_[i].filters->y;
      const auto ready = [&](int row) {
        return vertical.starts[row] + vertical.taps <= planes_[i].next_row;
      };
      while (!ready(y)) add_strip(image, i);
      while (!ready(band.end_row - 1)) --band.end_row;
    }
    for (int i = 0; i < band.channels; ++i) {
      band.out[i] = canvas.row(i, view_.y.flipped ? height - 1 - y : y);
    }
    convolve_rows(band);
    const int top = view_.y.flipped ? height - band.end_row : y;
    finish.apply(canvas, top, top + band.end_row - y);
  }
}

}  // namespace infeed::image
