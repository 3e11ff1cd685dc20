#include "image/kernels/point_ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/point_ops.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "image/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {
namespace {

using Row = std::array<std::uint8_t*, 3>;

// A byte shuffle reaches 16 entries, so this takes 16 of them.
HWY_INLINE void look_up(const LevelTable& table, std::uint8_t* HWY_RESTRICT row, int width) {
  const hn::CappedTag<std::uint8_t, kRowAlignment> d;
  for (int x = 0; x < width; x += hn::MaxLanes(d)) {
    const auto levels = hn::Load(d, row + x);
    const auto low = hn::And(levels, hn::Set(d, 15));
    const auto high = hn::ShiftRight<4>(levels);
    auto found = hn::Zero(d);
#pragma GCC unroll 16
    for (int part = 0; part < 16; ++part) {
      found =
          hn::IfThenElse(high == hn::Set(d, part),
                         hn::TableLookupBytes(hn::LoadDup128(d, &table[part * 16]), low), found);
    }
    hn::Store(found, d, row + x);
  }
}

// ITU-R BT.601 in 16 bits. The sum is below 2^24, so floats hold it exactly.
HWY_INLINE VF grey_of(VF red, VF green, VF blue) {
  return truncated((red * splat(19595) + green * splat(38470) + blue * splat(7471) + splat(32768)) *
                   splat(0x1p-16F));
}

HWY_INLINE void saturate(float factor, Row row, int width) {
  for (int x = 0; x < width; x += kFloats) {
    const VF levels[3] = {load_levels(row[0] + x), load_levels(row[1] + x),
                          load_levels(row[2] + x)};
    const VF grey = grey_of(levels[0], levels[1], levels[2]);
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) store_levels(blend(grey, levels[i], splat(factor)), row[i] + x);
  }
}

HWY_INLINE VF wrapped(VF value, VF period) {
  return value - hn::IfThenElseZero(value >= period, period);
}

// A pixel as its highest level, the span to its lowest, and its hue in sixths times that span.
struct Hexcone {
  HWY_INLINE Hexcone(Row row, int x) {
    const VF red = load_levels(row[0] + x);
    const VF green = load_levels(row[1] + x);
    const VF blue = load_levels(row[2] + x);
    value = hn::Max(hn::Max(red, green), blue);
    chroma = value - hn::Min(hn::Min(red, green), blue);
    around =
        hn::IfThenElse(red == value, wrapped(green - blue + chroma * splat(6), chroma * splat(6)),
                       hn::IfThenElse(green == value, blue - red + chroma * splat(2),
                                      red - green + chroma * splat(4)));
  }

  HWY_INLINE VF hue(float steps) const {
    return around * splat(steps / 6) / hn::Max(chroma, splat(1));
  }
  HWY_INLINE VF saturation() const { return chroma * splat(255) / hn::Max(value, splat(1)); }

  VF value;
  VF chroma;
  VF around;
};

HWY_INLINE void store_hsv(VF sixths, VF saturation, VF value, Row row, int x) {
  const VF depth = value * saturation * splat(1.0F / 255);
#pragma GCC unroll 3
  for (int i = 0; i < 3; ++i) {
    const VF phase = wrapped(sixths + splat(static_cast<float>(5 - 2 * i)), splat(6));
    const VF dip = hn::Min(hn::Max(hn::Min(phase, splat(4) - phase), splat(0)), splat(1));
    store_levels(value - depth * dip + splat(0.5F), row[i] + x);
  }
}

// Through HSV in 8 bits, as in Pillow, whose steps are too coarse to leave out.
HWY_INLINE void turn_hue(float turn, Row row, int width) {
  for (int x = 0; x < width; x += kFloats) {
    const Hexcone pixel(row, x);
    store_hsv(wrapped(truncated(pixel.hue(255)) + splat(turn), splat(256)) * splat(6.0F / 255),
              truncated(pixel.saturation()), pixel.value, row, x);
  }
}

// The same as in OpenCV. A grey stays one.
HWY_INLINE void shift_hsv(const std::array<int, 3>& shifts, Row row, int width) {
  const auto shifted = [&](VF levels, int i) HWY_ATTR {
    return truncated(levels + splat(0.5F)) + splat(static_cast<float>(shifts[i]));
  };
  const auto clamped = [](VF levels)
                           HWY_ATTR { return hn::Min(hn::Max(levels, splat(0)), splat(255)); };
  for (int x = 0; x < width; x += kFloats) {
    const Hexcone pixel(row, x);
    store_hsv(wrapped(shifted(pixel.hue(180), 0), splat(180)) * splat(6.0F / 180),
              hn::IfThenElseZero(pixel.chroma > splat(0), clamped(shifted(pixel.saturation(), 1))),
              clamped(shifted(pixel.value, 2)), row, x);
  }
}

HWY_INLINE void permute(const std::array<int, 3>& sources, Row row, int width) {
  const hn::CappedTag<std::uint8_t, kRowAlignment> d;
  for (int x = 0; x < width; x += hn::MaxLanes(d)) {
    const auto red = hn::Load(d, row[sources[0]] + x);
    const auto green = hn::Load(d, row[sources[1]] + x);
    hn::Store(hn::Load(d, row[sources[2]] + x), d, row[2] + x);
    hn::Store(green, d, row[1] + x);
    hn::Store(red, d, row[0] + x);
  }
}

}  // namespace

void apply_point_ops(std::span<const PointOp> point_ops, Canvas& canvas, int first_row,
                     int end_row) {
  const int planes = canvas.header().plane_count();
  // The rows lie end to end, and what is in their padding does not matter.
  const int count = static_cast<int>(row_stride(canvas.header().width)) * (end_row - first_row);
  Row rows{};
  for (int i = 0; i < planes; ++i) rows[i] = canvas.row(i, first_row);
  for (const PointOp& op : point_ops) {
    if (planes == 1 && op.kind != PointOp::Kind::kTables) continue;
    switch (op.kind) {
      case PointOp::Kind::kTables:
        for (int i = 0; i < planes; ++i) look_up(op.tables[i], rows[i], count);
        break;
      case PointOp::Kind::kSaturation: saturate(op.amount, rows, count); break;
      case PointOp::Kind::kHue: turn_hue(op.amount, rows, count); break;
      case PointOp::Kind::kShiftHsv: shift_hsv(op.numbers, rows, count); break;
      case PointOp::Kind::kPermute: permute(op.numbers, rows, count); break;
    }
  }
}

double mean_grey(StagedImage image) {
  const DI d;
  const auto [height, width] = image.header().size();
  std::int64_t total = 0;
  for (int y = 0; y < height; ++y) {
    const ChannelRows rows = channel_rows(image, y);
    VI sums = hn::Zero(d);
    for (int x = 0; x < width; x += kFloats) {
      const VF grey =
          grey_of(load_levels(rows[0] + x), load_levels(rows[1] + x), load_levels(rows[2] + x));
      sums += hn::IfThenElseZero(hn::Iota(d, x) < hn::Set(d, width), hn::ConvertTo(d, grey));
    }
    total += hn::GetLane(hn::SumOfLanes(d, sums));
  }
  return static_cast<double>(total) / height / width;
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image {

HWY_EXPORT(apply_point_ops);
HWY_EXPORT(mean_grey);

void apply_point_ops(std::span<const PointOp> point_ops, Canvas& canvas, int first_row,
                     int end_row) {
  HWY_DYNAMIC_DISPATCH(apply_point_ops)(point_ops, canvas, first_row, end_row);
}

double mean_grey(StagedImage image) { return HWY_DYNAMIC_DISPATCH(mean_grey)(image); }

}  // namespace infeed::image
#endif
