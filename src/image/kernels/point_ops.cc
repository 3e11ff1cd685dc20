#include "image/kernels/point_ops.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/point_ops.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "image/kernels/floats-inl.h"
#include "image/kernels/hsv-inl.h"
#include "image/kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {
namespace {

HWY_INLINE VBytes look_up(const LevelTable& table, VBytes levels) {
  const DBytes d;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  const auto half = [&](int first) HWY_ATTR {
    return VBytes{_mm512_permutex2var_epi8(hn::LoadU(d, &table[first]).raw, levels.raw,
                                           hn::LoadU(d, &table[first + 64]).raw)};
  };
  return hn::IfThenElse(hn::TestBit(levels, hn::Set(d, 128)), half(128), half(0));
#else
  // A byte shuffle reaches 16 entries, so this takes 16 of them.
  const VBytes low = hn::And(levels, hn::Set(d, 15));
  const VBytes high = hn::ShiftRight<4>(levels);
  VBytes found = hn::Zero(d);
#pragma GCC unroll 16
  for (int part = 0; part < 16; ++part) {
    found = hn::IfThenElse(high == hn::Set(d, part),
                           hn::TableLookupBytes(hn::LoadDup128(d, &table[part * 16]), low), found);
  }
  return found;
#endif
}

HWY_INLINE void look_up(const LevelTable& table, std::uint8_t* HWY_RESTRICT levels, int count) {
  for (int x = 0; x < count; x += kBytes)
    hn::StoreU(look_up(table, hn::LoadU(DBytes(), levels + x)), DBytes(), levels + x);
}

// ITU-R BT.601, whose weights of 16 bits are 19595, 38470 and 7471, with their bytes taken apart.
HWY_INLINE VShorts grey_of(VShorts red, VShorts green, VShorts blue) {
  const VWords high = as_words(red * shorts(76) + green * shorts(150) + blue * shorts(29));
  const VWords low = as_words(red * shorts(139) + green * shorts(70) + blue * shorts(47));
  return as_shorts(hn::ShiftRight<8>(high + hn::ShiftRight<8>(low) + words(128)));
}

HWY_INLINE VShorts grey_at(const ChannelRows& rows, int x, int half) {
  const auto own = [&](int i) HWY_ATTR { return half_of(hn::LoadU(DBytes(), rows[i] + x), half); };
  return grey_of(own(0), own(1), own(2));
}

HWY_INLINE void blend_at(VShorts even_base, VShorts odd_base, FixedFactor factor,
                         std::uint8_t* levels) {
  const VBytes before = hn::LoadU(DBytes(), levels);
  const auto blended = [&](VShorts base, int half) HWY_ATTR {
    const VShorts distance = half_of(before, half) - base;
    return clamped(base + distance * shorts(factor.whole) +
                   hn::MulHigh(distance, shorts(factor.fraction)));
  };
  hn::StoreU(joined(blended(even_base, 0), blended(odd_base, 1)), DBytes(), levels);
}

HWY_INLINE void blend_with_level(int level, FixedFactor factor, std::uint8_t* levels, int count) {
  for (int x = 0; x < count; x += kBytes)
    blend_at(shorts(level), shorts(level), factor, levels + x);
}

HWY_INLINE void saturate(FixedFactor factor, Planes planes, int count) {
  for (int x = 0; x < count; x += kBytes) {
    const VShorts even = grey_at({planes[0], planes[1], planes[2]}, x, 0);
    const VShorts odd = grey_at({planes[0], planes[1], planes[2]}, x, 1);
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) blend_at(even, odd, factor, planes[i] + x);
  }
}

HWY_INLINE void saturate(float factor, Planes planes, int count) {
  HWY_ALIGN std::uint8_t grey[kBytes];
  for (int x = 0; x < count; x += kBytes) {
    const ChannelRows rows{planes[0], planes[1], planes[2]};
    hn::Store(joined(grey_at(rows, x, 0), grey_at(rows, x, 1)), DBytes(), grey);
    for (std::uint8_t* plane : planes) {
      for (int i = 0; i < kBytes; i += kFloats)
        store_levels(blend(load_levels(grey + i), load_levels(plane + x + i), splat(factor)),
                     plane + x + i);
    }
  }
}

HWY_INLINE void permute(const std::array<int, 3>& sources, Planes row, int count) {
  const DBytes d;
  for (int x = 0; x < count; x += kBytes) {
    const VBytes red = hn::LoadU(d, row[sources[0]] + x);
    const VBytes green = hn::LoadU(d, row[sources[1]] + x);
    hn::StoreU(hn::LoadU(d, row[sources[2]] + x), d, row[2] + x);
    hn::StoreU(green, d, row[1] + x);
    hn::StoreU(red, d, row[0] + x);
  }
}

// `count` is a multiple of a vector.
HWY_NOINLINE void apply_to_run(std::span<const PointOp> point_ops, Planes rows, int planes,
                               int count) {
  for (const PointOp& op : point_ops) {
    if (planes == 1 && op.kind > PointOp::Kind::kBlend) continue;
    switch (op.kind) {
      case PointOp::Kind::kTables:
        for (int i = 0; i < planes; ++i) look_up(op.tables[i], rows[i], count);
        break;
      case PointOp::Kind::kBlend:
        for (int i = 0; i < planes; ++i)
          blend_with_level(op.numbers[0], op.factor.value_or(FixedFactor()), rows[i], count);
        break;
      case PointOp::Kind::kSaturation:
        op.factor ? saturate(*op.factor, rows, count) : saturate(op.amount, rows, count);
        break;
      case PointOp::Kind::kHue: turn_hue(static_cast<int>(op.amount), rows, count); break;
      case PointOp::Kind::kShiftHsv: shift_hsv(op.numbers, rows, count); break;
      case PointOp::Kind::kPermute: permute(op.numbers, rows, count); break;
    }
  }
}

}  // namespace

void apply_point_ops(std::span<const PointOp> point_ops, Canvas& canvas, int first_row,
                     int end_row) {
  const int planes = canvas.header().plane_count();
  // The rows lie end to end, and what is in their padding does not matter.
  const int count = static_cast<int>(row_stride(canvas.header().width)) * (end_row - first_row);
  const int rest = count % kBytes;
  Planes rows{};
  for (int i = 0; i < planes; ++i) rows[i] = canvas.row(i, first_row);
  apply_to_run(point_ops, rows, planes, count - rest);
  if (rest == 0) return;

  // A whole vector would reach into the next row.
  HWY_ALIGN std::uint8_t copies[3][kBytes] = {};
  for (int i = 0; i < planes; ++i) std::copy_n(rows[i] + count - rest, rest, copies[i]);
  apply_to_run(point_ops, {copies[0], copies[1], copies[2]}, planes, kBytes);
  for (int i = 0; i < planes; ++i) std::copy_n(copies[i], rest, rows[i] + count - rest);
}

double mean_grey(StagedImage image) {
  const DBytes d;
  const hn::Repartition<std::uint64_t, DBytes> d64;
  const auto [height, width] = image.header().size();
  auto sums = hn::Zero(d64);
  for (int y = 0; y < height; ++y) {
    const ChannelRows rows = channel_rows(image, y);
    for (int x = 0; x < width; x += kBytes) {
      const VBytes grey = joined(grey_at(rows, x, 0), grey_at(rows, x, 1));
      sums += hn::SumsOf8(x + kBytes <= width ? grey
                                              : hn::IfThenElseZero(hn::FirstN(d, width - x), grey));
    }
  }
  const std::uint64_t total = hn::GetLane(hn::SumOfLanes(d64, sums));
  return static_cast<double>(total) / height / width;
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image {

HWY_EXPORT(apply_point_ops);
HWY_EXPORT(mean_grey);

std::optional<FixedFactor> FixedFactor::exactly(float factor) {
  constexpr float kLargest = 100;        // So that a product fits in 16 bits.
  constexpr float kRoundsUp = 0x1p-15F;  // A sum this near to the next level may be that.
  if (!(factor >= 0 && factor <= kLargest)) return std::nullopt;
  const auto lowest = static_cast<int>(factor * 65536);
  for (const int fixed : {lowest, lowest + 1}) {
    int misses = 0;
    for (int distance = -255; distance <= 255; ++distance) {
      const float fraction =
          factor * static_cast<float>(distance) - static_cast<float>(distance * fixed >> 16);
      misses += static_cast<int>(fraction < 0) | static_cast<int>(fraction > 1 - kRoundsUp);
    }
    if (misses == 0)
      return FixedFactor{static_cast<std::int16_t>((fixed + 32768) >> 16),
                         static_cast<std::int16_t>(fixed)};
  }
  return std::nullopt;
}

void apply_point_ops(std::span<const PointOp> point_ops, Canvas& canvas, int first_row,
                     int end_row) {
  HWY_DYNAMIC_DISPATCH(apply_point_ops)(point_ops, canvas, first_row, end_row);
}

double mean_grey(StagedImage image) { return HWY_DYNAMIC_DISPATCH(mean_grey)(image); }

}  // namespace infeed::image
#endif
