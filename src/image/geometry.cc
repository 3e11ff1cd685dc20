#include "image/geometry.h"

#include "base/fail.h"
#include "base/overloaded.h"
#include "image/picture.h"
#include "image/warp.h"

namespace infeed::image {
namespace {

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

}  // namespace

Point Geometry::map(Point point) const {
  Size size = source_size_;
  const auto scale_to = [&](Size to) {
    point = {point[0] * to.width / size.width, point[1] * to.height / size.height};
    size = to;
  };
  for (const Move& move : moves_) {
    std::visit(Overloaded{[&](const Crop& crop) {
                            point = {point[0] - crop.box.left, point[1] - crop.box.top};
                            size = crop.box.size;
                          },
                          [&](const Flip& flip) {
                            if (flip == Flip::kHorizontal) point[0] = size.width - point[0];
                            if (flip == Flip::kVertical) point[1] = size.height - point[1];
                          },
                          [&](const Warp& warped) {
                            point = unmapped(warped.map, point);
                            size = warped.size;
                          },
                          [&](const auto& resize) { scale_to(resize.size); }},
               move);
  }
  return point;
}

// Flips and resizes mean the same at any size, so they may follow an unknown resize.
void Geometry::apply(Picture& picture, const Fill& fill) const {
  std::optional<Size> unknown;
  const auto check_size = [&] {
    if (unknown.value_or(picture.size()) == picture.size()) return;
    fail<MisfitError>(
        "a Lambda has changed the image's size, which its mask cannot follow. Use a crop or "
        "Resize");
  };
  for (const Move& move : moves_) {
    std::visit(Overloaded{[&](const Crop& crop) {
                            check_size();
                            picture.crop(crop.box, {crop.mode, fill});
                            unknown.reset();
                          },
                          [&](const Resize& resize) {
                            picture.resize(resize.size, Interpolation::kNearest);
                            unknown.reset();
                          },
                          [&](Flip flip) {
                            flip == Flip::kHorizontal ? picture.flip_horizontally()
                                                      : picture.flip_vertically();
                          },
                          [&](const Warp& warped) {
                            check_size();
                            warp(picture, warped.map, warped.size, {Interpolation::kNearest, fill});
                            unknown.reset();
                          },
                          [&](const UnknownResize& resize) { unknown = resize.size; }},
               move);
  }
  check_size();
}

}  // namespace infeed::image
