#include "image/geometry.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/overloaded.h"
#include "image/picture.h"
#include "image/warp.h"

namespace infeed::image {
namespace {

using Move = Geometry::Move;
using Flip = Geometry::Flip;

Size size_after(const Move& move, Size size) {
  return std::visit(
      Overloaded{
          [](const Geometry::Crop& crop) { return crop.box.size; },
          [&](Flip flip) { return flip == Flip::kDiagonal ? Size{size.width, size.height} : size; },
          [&](const Geometry::Erase&) { return size; },
          [](const auto& other) { return other.size; }},
      move);
}

// From the points of the result to those of an image of `size`.
Homography way_back(const Move& move, Size size) {
  const double width = size.width;
  const double height = size.height;
  return std::visit(
      Overloaded{[](const Geometry::Crop& crop) {
                   return Homography{1, 0, 1.0 * crop.box.left, 0, 1, 1.0 * crop.box.top, 0, 0};
                 },
                 [&](Flip flip) {
                   if (flip == Flip::kHorizontal) return Homography{-1, 0, width, 0, 1, 0, 0, 0};
                   if (flip == Flip::kVertical) return Homography{1, 0, 0, 0, -1, height, 0, 0};
                   return Homography{0, 1, 0, 1, 0, 0, 0, 0};
                 },
                 [](const Geometry::Warp& warped) { return warped.map; },
                 [](const Geometry::Erase&) { return Homography{1, 0, 0, 0, 1, 0, 0, 0}; },
                 [&](const auto& resize) {
                   return Homography{width / resize.size.width,   0, 0, 0,
                                     height / resize.size.height, 0, 0, 0};
                 }},
      move);
}

// A homography leads from the result to the source, so this solves it for the result's point.
Point unmapped(const Homography& m, Point source) {
  const auto [u, v] = source;
  const double a = m[0] - u * m[6];
  const double b = m[1] - u * m[7];
  const double c = m[3] - v * m[6];
  const double d = m[4] - v * m[7];
  const double determinant = a * d - b * c;
  return {((u - m[2]) * d - (v - m[5]) * b) / determinant,
          ((v - m[5]) * a - (u - m[2]) * c) / determinant};
}

// To the smallest box around its corners.
void move_box(const Homography& map, const Geometry::Warp* warped, LabelledBox& box) {
  const std::array corners{unmapped(map, {box.left, box.top}), unmapped(map, {box.right, box.top}),
                           unmapped(map, {box.left, box.bottom}),
                           unmapped(map, {box.right, box.bottom})};
  const auto extent = [&](int axis) {
    auto [low, high] =
        std::minmax({corners[0][axis], corners[1][axis], corners[2][axis], corners[3][axis]});
    if (warped == nullptr) return std::pair(low, high);
    const double middle = (low + high) / 2 + warped->box_shift[axis];
    const double side = warped->moves_ellipses ? std::hypot(corners[1][axis] - corners[0][axis],
                                                            corners[2][axis] - corners[0][axis])
                                               : high - low;
    return std::pair(middle - side / 2, middle + side / 2);
  };
  std::tie(box.left, box.right) = extent(0);
  std::tie(box.top, box.bottom) = extent(1);
}

void erase_box(const Box& box, const Fill& fill, Canvas& canvas) {
  for (int plane = 0; plane < canvas.header().plane_count(); ++plane) {
    for (int y = box.top; y < box.top + box.size.height; ++y)
      std::fill_n(canvas.row(plane, y) + box.left, box.size.width,
                  static_cast<std::uint8_t>(fill[plane]));
  }
}

}  // namespace

void Geometry::reset(Size size) {
  restart(size);
  boxes_.clear();
  masks_.clear();
}

void Geometry::restart(Size size) {
  source_size_ = size_ = size;
  moves_.clear();
}

void Geometry::add(const Move& move) {
  moves_.push_back(move);
  const Size before = std::exchange(size_, size_after(move, size_));
  for (BoxList* boxes : boxes_) {
    const Homography map = way_back(move, before);
    for (LabelledBox& box : *boxes) {
      move_box(map, std::get_if<Warp>(&move), box);
      box.clamp_to(size_.width, size_.height);
    }
    std::erase_if(*boxes, [](const LabelledBox& box) { return !box.has_area(); });
  }
}

Point Geometry::map(Point point) const {
  for (Size size = source_size_; const Move& move : moves_) {
    point = unmapped(way_back(move, size), point);
    size = size_after(move, size);
  }
  return point;
}

std::array<double, 9> Geometry::to_source() const {
  std::array<double, 9> all{1, 0, 0, 0, 1, 0, 0, 0, 1};
  for (Size size = source_size_; const Move& move : moves_) {
    const Homography own = way_back(move, size);
    const std::array<double, 9> before = std::exchange(all, {});
    for (int i = 0; i < 9; ++i) {
      for (int k = 0; k < 3; ++k) {
        const int entry = 3 * k + i % 3;
        all[i] += before[i / 3 * 3 + k] * (entry < 8 ? own[entry] : 1);
      }
    }
    size = size_after(move, size);
  }
  return all;
}

void Geometry::apply(Picture& picture, const Fill& fill) const {
  apply(moves_, picture, fill, false);
}

// Flips and resizes mean the same at any size, so they may follow an unknown resize.
void Geometry::apply(std::span<const Move> moves, Picture& picture, const Fill& fill,
                     bool is_constant) {
  std::optional<Size> unknown;
  const auto check_size = [&] {
    if (std::exchange(unknown, {}).value_or(picture.size()) == picture.size()) return;
    fail<MisfitError>(
        "a Lambda has changed the image's size, which its mask cannot follow. Use a crop, Resize "
        "or a JointLambda");
  };
  const auto mode_of = [&](PaddingMode mode) {
    return is_constant ? PaddingMode::kConstant : mode;
  };
  for (const Move& move : moves) {
    std::visit(Overloaded{[&](const Crop& crop) {
                            check_size();
                            picture.crop(crop.box, {mode_of(crop.mode), fill});
                          },
                          [&](const Resize& resize) {
                            using enum Resampling::Style;
                            picture.resize(resize.size, {Interpolation::kNearest,
                                                         resize.floors ? kOpenCv : kAntialiased});
                            unknown.reset();
                          },
                          [&](Flip flip) {
                            picture.flip(flip);
                            if (unknown) unknown = size_after(flip, *unknown);
                          },
                          [&](const Warp& warped) {
                            check_size();
                            Sampling sampling{Interpolation::kNearest, fill};
                            if (warped.opencv_border)
                              sampling.opencv_border = mode_of(*warped.opencv_border);
                            warp(picture, warped.map, warped.size, sampling);
                          },
                          [&](const Erase& erase) {
                            check_size();
                            if (!is_constant) erase_box(erase.box, fill, picture.canvas());
                          },
                          [&](const UnknownResize& resize) { unknown = resize.size; }},
               move);
  }
  check_size();
}

// All of it shows the image until the first move that pads, so it starts there.
void Geometry::draw_coverage(Canvas& canvas, Picture& picture) const {
  Size size = source_size_;
  const auto pads = [&](const Move& move) {
    const auto* crop = std::get_if<Crop>(&move);
    if (crop == nullptr) return std::holds_alternative<Warp>(move);
    const auto [top, left, kept] = crop->box;
    return std::min({top, left, size.height - top - kept.height, size.width - left - kept.width}) <
           0;
  };
  auto first = moves_.begin();
  for (; first != moves_.end() && !pads(*first); ++first) size = size_after(*first, size);
  canvas.reset(size, 1);
  std::fill_n(canvas.row(0, 0), row_stride(size.width) * size.height, 1);
  picture.open(canvas.image(), {.channels = 1, .limits = {.max_pixels = INT64_MAX}});
  apply({first, moves_.end()}, picture, {}, true);
}

}  // namespace infeed::image
