#include <algorithm>
#include <cmath>

#include "image/limits.h"
#include "image/transforms/foreign.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

double draw_scale(const transforms::Interval& range, bool is_balanced, Random& random) {
  const bool shrinks = range[0] < 1;
  const bool grows = range[1] > 1;
  if (!is_balanced || !(shrinks || grows)) return random.uniform(range);
  return random.uniform(1, range[shrinks && (!grows || random.chance(0.5)) ? 0 : 1]);
}

// The largest upright box within an image that has been turned.
Box box_within_turned(Size size, double turn) {
  const auto [height, width] = size;
  const double sine = std::abs(std::sin(turn));
  const double cosine = std::abs(std::cos(turn));
  const double shorter = std::min(height, width);
  Point sides{(width * cosine - height * sine) / (cosine * cosine - sine * sine),
              (height * cosine - width * sine) / (cosine * cosine - sine * sine)};
  if (shorter <= 2 * sine * cosine * std::max(height, width) || std::abs(sine - cosine) < 1e-10) {
    sides = {shorter / 2 / sine, shorter / 2 / cosine};
    if (width < height) std::swap(sides[0], sides[1]);
  }
  const auto edge = [](int side, double reach) {
    return std::clamp(static_cast<int>(side / 2.0 + reach / 2), 0, side);
  };
  const int top = std::min(edge(height, -sides[1]), height - 1);
  const int left = std::min(edge(width, -sides[0]), width - 1);
  return {top,
          left,
          {std::max(edge(height, sides[1]) - top, 1), std::max(edge(width, sides[0]) - left, 1)}};
}

// It scales, turns, shears and shifts, in that order and about the middle.
void move_as_albumentations(const transforms::OpenCvAffine& affine, const Sampling& sampling,
                            Picture& picture, Random& random) {
  Size size = picture.size();
  const auto draw_shift = [&](const transforms::Interval& range, int side) -> double {
    return affine.shifts_by_pixels
               ? random.between(static_cast<int>(range[0]), static_cast<int>(range[1]))
               : std::trunc(random.uniform(range) * side);
  };
  const Point middle{size.width / 2.0, size.height / 2.0};
  Point target{middle[0] + draw_shift(affine.shift_x, size.width),
               middle[1] + draw_shift(affine.shift_y, size.height)};
  const Point shear{-std::tan(radians(random.uniform(affine.shear_x))),
                    -std::tan(radians(random.uniform(affine.shear_y)))};
  const double wider = draw_scale(affine.scale_x, affine.balanced_scale, random);
  const double taller =
      affine.keep_ratio ? wider : draw_scale(affine.scale_y, affine.balanced_scale, random);
  const double degrees = std::fmod(random.uniform(affine.degrees), 360);
  const double turn = radians(degrees);
  const double a = (std::cos(turn) - shear[0] * std::sin(turn)) * wider;
  const double b = (std::sin(turn) + shear[0] * std::cos(turn)) * taller;
  const double c = (shear[1] * std::cos(turn) - std::sin(turn)) * wider;
  const double d = (shear[1] * std::sin(turn) + std::cos(turn)) * taller;
  const bool stays = a == 1 && b == 0 && c == 0 && d == 1;

  if (affine.fit_output && stays) return;
  if (affine.fit_output) {
    // It frames the corners as if they were the centres of pixels.
    const auto fit = [&](double by_x, double by_y, double& at) {
      const double centre = at + (by_x + by_y - 1) / 2;
      const double reach = std::abs(by_x) * middle[0] + std::abs(by_y) * middle[1];
      at -= std::floor(centre - reach);
      return std::llround(std::ceil(centre + reach) - std::floor(centre - reach) + 1);
    };
    size = checked_size(fit(a, b, target[0]), fit(c, d, target[1]), picture.options().limits);
  }
  const double determinant =
      std::abs(a * d - b * c) > kTiny * kTiny ? a * d - b * c : kTiny * kTiny;
  Homography map{d / determinant, -b / determinant, 0, -c / determinant, a / determinant, 0, 0, 0};
  map[2] = middle[0] - map[0] * target[0] - map[1] * target[1];
  map[5] = middle[1] - map[3] * target[0] - map[4] * target[1];
  warp(picture, map, size, sampling);
  if (affine.crop_border) picture.crop(box_within_turned(size, turn));
}

}  // namespace

Step make_step(const transforms::OpenCvAffine& affine, ImageSpec& spec) {
  for (const auto& scale : {affine.scale_x, affine.scale_y})
    check_interval("Affine's scale", scale, 1e-3, 1e3);
  for (const auto& range :
       {affine.shift_x, affine.shift_y, affine.degrees, affine.shear_x, affine.shear_y})
    check_interval("Each of Affine's ranges", range, -kHuge, kHuge);
  Sampling sampling = spec.sampling("Affine", affine.interpolation, affine.fill);
  sampling.opencv_border =
      spec.border("A rotation or an Affine", affine.padding_mode, affine.fill).mode;
  sampling.moves_ellipses = affine.moves_ellipses;
  if (affine.fit_output || affine.crop_border) spec.resize_at_random("fit_output or crop_border");
  return std::bind_front(move_as_albumentations, affine, sampling);
}

}  // namespace infeed::image
