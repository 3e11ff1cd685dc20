#include "image/adjust.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/distributions.h"
#include "image/kernels/blur.h"

namespace infeed::image {
namespace {

using Histogram = std::array<std::int64_t, 256>;

// What `change` gives is clamped to 0..255, and loses its fraction.
template <class Change>
LevelTable table_of(Change change) {
  LevelTable table{};
  for (int level = 0; level < 256; ++level) {
    const auto changed = change(level);
    table[level] = static_cast<std::uint8_t>(std::clamp<decltype(changed)>(changed, 0, 255));
  }
  return table;
}

template <class Change>
void change_levels(Picture& picture, Change change) {
  const LevelTable table = table_of(change);
  picture.add_point_op({.tables = {table, table, table}});
}

void blend_with_level(Picture& picture, int base, double factor) {
  if (const auto fixed = FixedFactor::exactly(static_cast<float>(factor)))
    return picture.add_point_op(
        {.kind = PointOp::Kind::kBlend, .numbers = {base}, .factor = fixed});
  change_levels(picture, [&](int level) {
    return static_cast<float>(base) + static_cast<float>(factor) * static_cast<float>(level - base);
  });
}

Histogram histogram_of(StagedImage image, int plane) {
  // Neighbours are often equal, and one counter would then wait for itself.
  std::array<Histogram, 4> counts{};
  const auto [height, width] = image.header().size();
  for (int y = 0; y < height; ++y) {
    const std::uint8_t* row = pixel_row(image, plane, y);
    int x = 0;
    for (; x + 4 <= width; x += 4) {
      for (int i = 0; i < 4; ++i) ++counts[i][row[x + i]];
    }
    for (; x < width; ++x) ++counts[0][row[x]];
  }
  for (int level = 0; level < 256; ++level)
    counts[0][level] += counts[1][level] + counts[2][level] + counts[3][level];
  return counts[0];
}

// `make(histogram, lowest, highest)` gives each plane's table.
template <class Make>
void change_by_histogram(Picture& picture, Make make) {
  const StagedImage image = picture.pixels();
  PointOp op;
  for (int plane = 0; plane < image.header().plane_count(); ++plane) {
    const Histogram counts = histogram_of(image, plane);
    int lowest = 0;
    int highest = 255;
    while (counts[lowest] == 0) ++lowest;
    while (counts[highest] == 0) --highest;
    op.tables[plane] = make(counts, lowest, highest);
  }
  picture.add_point_op(op);
}

LevelTable unchanged() {
  return table_of([](int level) { return level; });
}

}  // namespace

void adjust_brightness(Picture& picture, double factor) { blend_with_level(picture, 0, factor); }

void adjust_contrast(Picture& picture, double factor) {
  blend_with_level(picture, static_cast<int>(std::lround(mean_grey(picture.pixels()))), factor);
}

void adjust_saturation(Picture& picture, double factor) {
  picture.add_point_op({.kind = PointOp::Kind::kSaturation,
                        .amount = static_cast<float>(factor),
                        .factor = FixedFactor::exactly(static_cast<float>(factor))});
}

void adjust_sharpness(Picture& picture, double factor) {
  picture.redraw([&](StagedImage from, Canvas& to) {
    to.reset(from.header().size(), from.header().plane_count());
    sharpen(from, static_cast<float>(factor), to);
  });
}

void adjust_hue(Picture& picture, double turns) {
  picture.add_point_op(
      {PointOp::Kind::kHue, static_cast<float>(static_cast<int>(turns * 255) & 255)});
}

void posterize(Picture& picture, int bits) {
  change_levels(picture, [&](int level) { return level & 0xFF00 >> bits; });
}

void solarize(Picture& picture, double threshold) {
  change_levels(picture, [&](int level) { return level < threshold ? level : 255 - level; });
}

void autocontrast(Picture& picture) {
  change_by_histogram(picture, [](const Histogram& /*counts*/, int lowest, int highest) {
    if (lowest == highest) return unchanged();
    const double scale = 255.0 / (highest - lowest);
    return table_of([&](int level) { return level * scale - lowest * scale; });
  });
}

void equalize(Picture& picture) {
  change_by_histogram(picture, [](const Histogram& counts, int /*lowest*/, int highest) {
    Histogram below{};
    std::exclusive_scan(counts.begin(), counts.end(), below.begin(), std::int64_t{0});
    const std::int64_t step = below[highest] / 255;
    return step == 0 ? unchanged()
                     : table_of([&](int level) { return (below[level] + step / 2) / step; });
  });
}

void invert(Picture& picture) { solarize(picture, 0); }

void brighten_shadows(Picture& picture, int amount) {
  change_levels(picture, [&](int level) { return level < 128 ? level + amount : level; });
}

void scale_levels(Picture& picture, double factor, double offset) {
  change_levels(picture, [&](int level) {
    return static_cast<float>(level) * static_cast<float>(factor) + static_cast<float>(offset);
  });
}

double mean_level(Picture& picture) {
  const StagedImage image = picture.pixels();
  const auto [height, width] = image.header().size();
  std::int64_t total = 0;
  for (int y = 0; y < height; ++y) {
    for (const std::uint8_t* row : channel_rows(image, y))
      total += std::accumulate(row, row + width, 0);
  }
  return static_cast<double>(total) / 3 / height / width;
}

void shift_hsv(Picture& picture, int hue, int saturation, int value) {
  if (picture.header().plane_count() == 1 || picture.options().channels == 1)
    return scale_levels(picture, 1, value);
  picture.add_point_op({.kind = PointOp::Kind::kShiftHsv,
                        .numbers = {(hue % 180 + 180) % 180, std::clamp(saturation, -255, 255),
                                    std::clamp(value, -255, 255)}});
}

void shuffle_channels(Picture& picture, Random& random) {
  PointOp op{.kind = PointOp::Kind::kPermute, .numbers = {0, 1, 2}};
  shuffle(op.numbers, random);
  picture.add_point_op(op);
}

void add_noise(Picture& picture, const Noise& noise, Random& random) {
  constexpr int kPerDraw = 4;
  std::array<std::int16_t, kNoiseValues> values;
  std::ranges::transform(noise_values(), values.begin(), [&](float value) {
    return static_cast<std::int16_t>(
        std::clamp(noise.to_whole(noise.mean + noise.deviation * value), -3e4, 3e4));
  });
  Canvas& canvas = picture.canvas();
  const auto [height, width] = canvas.header().size();
  const std::span<std::int16_t> drawn = picture.scratch().shorts.reset(round_up(width, kPerDraw));
  Random own(random.bits());
  for (int y = 0; y < height; ++y) {
    for (int plane = 0; plane < canvas.header().plane_count(); ++plane) {
      for (int x = 0; x < width && (plane == 0 || !noise.is_grey); x += kPerDraw) {
        const std::uint64_t bits = own.bits();
        for (int i = 0; i < kPerDraw; ++i) drawn[x + i] = values[(bits >> 16 * i) % kNoiseValues];
      }
      std::uint8_t* row = canvas.row(plane, y);
      std::transform(
          row, row + width, drawn.begin(), row,
          [wraps = noise.wraps](std::uint8_t level, std::int16_t more) {
            const auto sum = static_cast<std::int16_t>(level + more);
            return static_cast<std::uint8_t>(wraps ? sum : std::clamp<std::int16_t>(sum, 0, 255));
          });
    }
  }
}

}  // namespace infeed::image
