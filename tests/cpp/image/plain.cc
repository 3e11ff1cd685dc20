#include "image/plain.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "image/coefficients.h"
#include "support/jpegs.h"

namespace infeed::test {
namespace {

using namespace image;

// Values less 128, row by row.
struct Grid {
  int width;
  std::vector<int> values;

  Grid(int columns, int rows) : width(columns), values(static_cast<std::size_t>(columns) * rows) {}
  int& at(int x, int y) { return values[y * width + x]; }
};

int wrapped(int value) { return static_cast<std::int16_t>(value); }
int rounded_product(int a, int b) { return wrapped((wrapped(a) * b + (1 << 14)) >> 15); }
int times(int value, double fraction) {
  return rounded_product(value, static_cast<int>(std::lround(fraction * 32768)));
}

// Arai, Agui and Nakajima's flow graph, on eight values `stride` apart.
void idct(int* values, std::ptrdiff_t stride) {
  const auto c = [&](int i) { return values[i * stride]; };
  const int turned = c(2) - c(6) + times(c(2) - c(6), 0.414213562) - c(2) - c(6);
  const std::array even{c(0) + c(4) + c(2) + c(6), c(0) - c(4) + turned, c(0) - c(4) - turned,
                        c(0) + c(4) - c(2) - c(6)};
  const int outer = c(1) - c(7);
  const int inner = c(5) - c(3);
  const int cross = c(1) + c(7) - c(5) - c(3);
  const int shared = outer + inner + times(outer + inner, 0.847759065);
  std::array<int, 4> odd{c(1) + c(7) + c(5) + c(3)};
  odd[1] = shared - 2 * inner - times(inner, 0.613125930) - odd[0];
  odd[2] = cross + times(cross, 0.414213562) - odd[1];
  odd[3] = shared - outer - times(outer, 0.082392200) - odd[2];
  for (int i = 0; i < 4; ++i) {
    values[i * stride] = wrapped(even[i] + odd[i]);
    values[(7 - i) * stride] = wrapped(even[i] - odd[i]);
  }
}

double aan_factor(int k) {
  return k == 0 ? 1 : std::numbers::sqrt2 * std::cos(k * std::numbers::pi / 16);
}

Grid samples_of(StagedImage source, int index) {
  const PlaneHeader& plane = source.header().planes[index];
  const int across = blocks_in(plane.width);
  Grid grid(across * 8, blocks_in(plane.height) * 8);
  if (source.header().encoding == Encoding::kPixels) {
    for (int i = 0; i < plane.width * plane.height; ++i) {
      grid.at(i % plane.width, i / plane.width) =
          pixel_row(source, index, i / plane.width)[i % plane.width] - 128;
    }
    return grid;
  }
  const QuantTable& quant = CoefficientPlane(source, plane).quant();
  const auto blocks = coefficients_of(source)[index];
  for (int block = 0; block < std::ssize(blocks); ++block) {
    std::array<int, 64> values{};
    for (int i = 0; i < 64; ++i) {
      values[i] =
          times(blocks[block][i] * quant[i] * 16, aan_factor(i / 8) * aan_factor(i % 8) / 4);
    }
    for (int x = 0; x < 8; ++x) idct(&values[x], 8);
    for (int y = 0; y < 64; y += 8) idct(&values[y], 1);
    for (int i = 0; i < 64; ++i) {
      grid.at(block % across * 8 + i % 8, block / across * 8 + i / 8) =
          std::clamp(wrapped(values[i] + 16) >> 5, -128, 127);
    }
  }
  return grid;
}

// With seven fraction bits.
Grid reduced_samples_of(StagedImage source, int index) {
  const PlaneHeader& plane = source.header().planes[index];
  const int across = blocks_in(plane.width);
  const QuantTable& quant = CoefficientPlane(source, plane).quant();
  const auto blocks = coefficients_of(source)[index];
  double moment = 0;  // Of the first cosine, for samples two pixels from the middle.
  for (int x = 0; x < 8; ++x)
    moment += (3.5 - x) * std::cos((2 * x + 1) * std::numbers::pi / 16) / 16;
  const std::array gains{1 / std::sqrt(8.0), moment / 2};
  Grid grid(across * 2, blocks_in(plane.height) * 2);
  for (int i = 0; i < std::ssize(grid.values); ++i) {
    const int x = i % grid.width;
    const int y = i / grid.width;
    std::int64_t sum = 0;
    for (const int place : {0, 1, 8, 9}) {
      const int sign = (place % 8 * x + place / 8 * y) % 2 == 0 ? 1 : -1;
      sum += std::lround(gains[place % 8] * gains[place / 8] * 32768) * sign * quant[place] *
             blocks[y / 2 * across + x / 2][place];
    }
    grid.values[i] = static_cast<int>(std::clamp<std::int64_t>(sum >> 8, -128 * 128, 127 * 128));
  }
  return grid;
}

template <class Input>
int filtered(const image::Filter& filter, int output, Input input) {
  int exact = 0;
  int rounded = 0;
  for (int tap = 0; tap < filter.taps; ++tap) {
    const int value = input(filter.starts[output] + tap);
    exact += value * filter.weight(tap, output);
    rounded += rounded_product(value, filter.weight(tap, output));
  }
  return wrapped(filter.taps > kMostRoundedTaps ? (exact + (1 << 14)) >> 15 : rounded);
}

image::Filter plan(const Axis& axis, Resampling resampling, int step, bool smooth, int samples) {
  FilterPlanner planner;
  image::Filter full;
  planner.plan(axis, resampling, full);
  if (step == 0) return full;
  image::Filter folded;
  planner.fold_upsampling(full, step, smooth && step == 2, samples, folded);
  return folded;
}

// With five fraction bits.
Grid resized(StagedImage source, int index, const View& view) {
  const bool reduced = is_reduced(source.header(), index, view);
  PlaneHeader plane = source.header().planes[index];
  if (reduced)
    plane = {0, divide_up(plane.width, 4), divide_up(plane.height, 4), plane.step_x * 4,
             plane.step_y * 4};
  const bool subsampled = plane.step_x * plane.step_y > 1;
  const bool smooth = plane.step_x == 2 ? plane.step_y <= 2 && plane.width > 2 : plane.step_x == 1;
  const image::Filter across =
      plan(view.x, view.resampling, subsampled ? plane.step_x : 0, smooth, plane.width);
  const image::Filter down =
      plan(view.y, view.resampling, subsampled ? plane.step_y : 0, smooth, plane.height);

  Grid samples = reduced ? reduced_samples_of(source, index) : samples_of(source, index);
  Grid narrow(view.x.count, plane.height);
  Grid result(view.x.count, view.y.count);
  for (int x = 0; x < view.x.count; ++x) {
    for (int y = 0; y < plane.height; ++y) {
      const int sum =
          filtered(across, x, [&](int from) { return samples.at(from, y) * (reduced ? 1 : 128); });
      narrow.at(x, y) = across.overshoots ? std::clamp(sum, -128 * 64, 127 * 64) : sum;
    }
    for (int y = 0; y < view.y.count; ++y) {
      result.at(view.x.flipped ? view.x.count - 1 - x : x,
                view.y.flipped ? view.y.count - 1 - y : y) =
          filtered(down, y, [&](int from) { return narrow.at(x, from); });
    }
  }
  return result;
}

// The bits of the nearest float with this many bits of fraction and exponent, ties to even.
std::uint16_t narrowed(float value, int fraction_bits, int exponent_bits) {
  const int lowest = 2 - (1 << (exponent_bits - 1));
  const int exponent = value == 0 ? lowest : std::max(std::ilogb(value), lowest);
  const auto units = std::lrint(std::ldexp(std::abs(value), fraction_bits - exponent));
  return static_cast<std::uint16_t>((std::signbit(value) ? 0x8000 : 0) +
                                    ((exponent - lowest) << fraction_bits) + units);
}

}  // namespace

Planes draw_plainly(StagedImage source, const View& view, int channels) {
  const Colour colour = source.header().colour;
  std::vector<Grid> grids;
  grids.reserve(3);
  for (int i = 0; i < 3; ++i)
    grids.push_back(resized(source, colour == Colour::kGrey ? 0 : i, view));
  Planes planes(channels);
  for (std::size_t i = 0; i < grids[0].values.size(); ++i) {
    const int a = grids[0].values[i];
    const int b = grids[1].values[i];
    const int c = grids[2].values[i];
    std::array sums{a, b, c};
    if (colour == Colour::kYCbCr && channels == 3) {
      sums = {a + c + times(c, 0.402), a - times(b, 0.344136) - times(c, 0.714136),
              a + b + times(b, 0.772)};
    } else if (colour == Colour::kRgb && channels == 1) {
      sums[0] = times(a, 0.299) + times(b, 0.587) + times(c, 0.114);
    }
    for (int channel = 0; channel < channels; ++channel) {
      planes[channel].push_back(
          static_cast<std::uint8_t>(std::clamp(((sums[channel] + 16) >> 5) + 128, 0, 255)));
    }
  }
  return planes;
}

std::vector<std::byte> emit_plainly(const Planes& planes, const OutputFormat& format) {
  const std::size_t pixels = planes[0].size();
  std::vector<std::byte> bytes(pixels * planes.size() * size_of(format.dtype));
  auto* out = reinterpret_cast<std::uint8_t*>(bytes.data());
  for (std::size_t i = 0; i < pixels * planes.size(); ++i, out += size_of(format.dtype)) {
    const bool planar = format.layout == Layout::kNchw;
    const std::size_t channel = planar ? i / pixels : i % planes.size();
    const std::uint8_t level = planes[channel][planar ? i % pixels : i / planes.size()];
    const float value = static_cast<float>(level) * format.scale[channel] + format.bias[channel];
    if (format.dtype == DType::kUint8) store(level, out);
    if (format.dtype == DType::kFloat32) store(value, out);
    if (format.dtype == DType::kFloat16) store(narrowed(value, 10, 5), out);
    if (format.dtype == DType::kBfloat16) store(narrowed(value, 7, 8), out);
  }
  return bytes;
}

}  // namespace infeed::test
