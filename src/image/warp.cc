#include "image/warp.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "image/kernels/affine.h"
#include "image/kernels/warp.h"
#include "image/limits.h"

namespace infeed::image {
namespace {

Point mapped(const Homography& m, Point point) {
  return {m[0] * point[0] + m[1] * point[1] + m[2], m[3] * point[0] + m[4] * point[1] + m[5]};
}

std::array<Point, 4> corners_of(double width, double height) {
  return {{{0, 0}, {width, 0}, {width, height}, {0, height}}};
}

bool is_whole_shift(const Homography& m) {
  const auto whole = [](double shift) {
    return shift == std::floor(shift) && std::abs(shift) <= kLongestSide;
  };
  return m == Homography{1, 0, m[2], 0, 1, m[5], 0, 0} && whole(m[2]) && whole(m[5]);
}

// For the nearest neighbour Pillow steps along an affine map in 16.16 fixed point, where that holds
// it.
Homography in_fixed_point(const Homography& m, Size size) {
  for (const Point& corner : corners_of(size.width, size.height)) {
    if (std::ranges::any_of(mapped(m, corner), [](double at) { return std::abs(at) >= 32768; }))
      return m;
  }
  const auto fixed = [](double value) { return std::floor(value * 65536 + 0.5) / 65536; };
  Homography rounded{};
  for (const int row : {0, 3}) {
    rounded[row] = fixed(m[row]);
    rounded[row + 1] = fixed(m[row + 1]);
    rounded[row + 2] =
        fixed(m[row + 2] + m[row] * 0.5 + m[row + 1] * 0.5) - (rounded[row] + rounded[row + 1]) / 2;
  }
  return rounded;
}

void fill_centres(std::span<double> centres, double origin, double step) {
  double at = origin + step * 0.5;
  for (double& centre : centres) centre = std::exchange(at, at + step);
}

Point middle_of(Size size) { return {size.width * 0.5, size.height * 0.5}; }

// Completes a linear map so that `point` stays where it is.
void anchor(Homography& map, Point point) {
  const Point moved = mapped(map, {-point[0], -point[1]});
  map[2] = moved[0] + point[0];
  map[5] = moved[1] + point[1];
}

// By Gauss-Jordan elimination. Points in a line give no numbers, and then a warp shows only its
// fill.
Homography map_between(const std::array<Point, 4>& from, const std::array<Point, 4>& to) {
  std::array<std::array<double, 9>, 8> rows{};
  for (int i = 0; i < 4; ++i) {
    const auto [x, y] = from[i];
    const auto [u, v] = to[i];
    rows[2 * i] = {x, y, 1, 0, 0, 0, -u * x, -u * y, u};
    rows[2 * i + 1] = {0, 0, 0, x, y, 1, -v * x, -v * y, v};
  }
  for (int column = 0; column < 8; ++column) {
    std::swap(rows[column], *std::max_element(rows.begin() + column, rows.end(),
                                              [&](const auto& a, const auto& b) {
                                                return std::abs(a[column]) < std::abs(b[column]);
                                              }));
    for (int row = 0; row < 8; ++row) {
      const double factor = row == column ? 0 : rows[row][column] / rows[column][column];
      for (int i = 0; i < 9; ++i) rows[row][i] -= factor * rows[column][i];
    }
  }
  Homography map{};
  for (int i = 0; i < 8; ++i)
    map[i] = static_cast<float>(rows[i][8] / rows[i][i]);  // As torchvision keeps them.
  return map;
}

void warp_in_doubles(Picture& picture, Homography map, Size size, const Sampling& sampling) {
  const Interpolation interpolation = sampling.interpolation;
  picture.add_margin(margin_of(interpolation));

  // A map that only scales is added up from pixel to pixel instead, which decides its ties.
  Homography summed{1, 0, 0, 0, 1, 0, 0, 0};
  if (interpolation == Interpolation::kNearest && map[6] == 0 && map[7] == 0) {
    if (map[1] == 0 && map[3] == 0) {
      std::swap(map, summed);
    } else {
      map = in_fixed_point(map, size);
    }
  }
  const std::span<double> centres =
      picture.scratch().doubles.reset(row_stride(size.width) + size.height);
  fill_centres(centres.first(row_stride(size.width)), summed[2], summed[0]);
  fill_centres(centres.last(size.height), summed[5], summed[4]);
  picture.redraw([&](StagedImage from, Canvas& to) {
    to.reset(size, picture.options().channels);
    warp_pixels(
        from, {map, centres.data(), centres.last(size.height).data(), interpolation, sampling.fill},
        to);
  });
}

}  // namespace

double radians(double degrees) { return degrees * (std::numbers::pi / 180); }

void warp(Picture& picture, const Homography& map, Size size, const Sampling& sampling,
          Point box_shift) {
  const Border border{sampling.opencv_border.value_or(PaddingMode::kConstant), sampling.fill};
  if (is_whole_shift(map))
    return picture.crop({static_cast<int>(map[5]), static_cast<int>(map[2]), size}, border);
  picture.geometry().add(
      Geometry::Warp{map, size, sampling.opencv_border, sampling.moves_ellipses, box_shift});
  const auto [height, width] = picture.size();
  if (row_stride(width + 2 * kAffineMargin) * (height + 2 * kAffineMargin) > INT32_MAX)
    fail<MisfitError>(
        "the image has too many pixels to turn or shear. Put a Resize or a crop first");

  if (!sampling.opencv_border &&
      (sampling.is_precise || sampling.interpolation == Interpolation::kNearest))
    return warp_in_doubles(picture, map, size, sampling);
  const AffinePlan plan{map, sampling.interpolation, border,
                        sampling.opencv_border ? WarpStyle::kOpenCv : WarpStyle::kPillow};
  picture.redraw([&](StagedImage from, Canvas& to) {
    to.reset(size, picture.options().channels);
    warp_affine(from, plan, picture.scratch().words, to);
  });
}

void apply_affine(Picture& picture, const AffineMove& move, const Sampling& sampling) {
  const double turn = radians(move.degrees);
  const double shear_x = radians(move.shear_degrees[0]);
  const double shear_y = radians(move.shear_degrees[1]);
  const double a = std::cos(turn - shear_y) / std::cos(shear_y);
  const double b = -(a * std::tan(shear_x) + std::sin(turn));
  const double c = std::sin(turn - shear_y) / std::cos(shear_y);
  const double d = std::cos(turn) - c * std::tan(shear_x);
  Homography map{d / move.scale, -b / move.scale, 0, -c / move.scale, a / move.scale, 0, 0, 0};
  // In the order of torchvision's v2, whose last bit decides whether a row on the edge shows.
  const Point center = move.center.value_or(middle_of(picture.size()));
  const Point moved{center[0] + move.translation[0], center[1] + move.translation[1]};
  map[2] = center[0] - map[0] * moved[0] - map[1] * moved[1];
  map[5] = center[1] - map[3] * moved[0] - map[4] * moved[1];
  warp(picture, map, picture.size(), sampling);
}

void rotate(Picture& picture, double degrees, std::optional<Point> center, Frame frame,
            const Sampling& sampling) {
  const Size size = picture.size();
  const double turn = -radians(std::fmod(degrees, 360) + (degrees < 0 ? 360 : 0));
  const auto tidied = [](double value) {
    return static_cast<double>(std::nearbyint(value * 1e15L)) / 1e15;
  };  // So that right angles are exact.
  const double cosine = tidied(std::cos(turn));
  const double sine = tidied(std::sin(turn));
  Homography map{cosine, sine, 0, -sine, cosine, 0, 0, 0};
  anchor(map, center.value_or(middle_of(size)));
  if (frame == Frame::kKept) return warp(picture, map, size, sampling);

  const auto span_along = [&](int axis) {
    std::array<double, 4> positions{};
    std::ranges::transform(corners_of(size.width, size.height), positions.begin(),
                           [&](Point corner) { return mapped(map, corner)[axis]; });
    return std::llround(std::ceil(std::ranges::max(positions)) -
                        std::floor(std::ranges::min(positions)));
  };
  const Size grown = cosine == 0 && !center
                         ? Size{size.width, size.height}
                         : checked_size(span_along(0), span_along(1), picture.options().limits);
  const Point origin =
      mapped(map, {(size.width - grown.width) / 2.0, (size.height - grown.height) / 2.0});
  map[2] = origin[0];
  map[5] = origin[1];
  // torchvision puts the turned image in the middle, but its boxes as if it touched the edges.
  const Point spare{grown.width - std::abs(cosine) * size.width - std::abs(sine) * size.height,
                    grown.height - std::abs(sine) * size.width - std::abs(cosine) * size.height};
  warp(picture, map, grown, sampling, center ? Point{} : Point{-spare[0] / 2, -spare[1] / 2});
}

void apply_perspective(Picture& picture, const std::array<Point, 4>& corners,
                       const Sampling& sampling) {
  const Size size = picture.size();
  const std::array<Point, 4> before = corners_of(size.width - 1, size.height - 1);
  if (corners != before && size.width > 1 && size.height > 1)
    warp(picture, map_between(corners, before), size, sampling);
}

}  // namespace infeed::image
