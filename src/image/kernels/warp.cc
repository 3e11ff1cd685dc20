#include "image/kernels/warp.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/warp.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "image/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {
namespace {

// Positions are found for this many pixels at a time.
constexpr int kRun = 256;

template <class Real>
struct Positions {
  HWY_ALIGN std::int32_t offsets[kRun];  // Of the first tap in a plane; -1 outside the image.
  HWY_ALIGN Real across[kRun];           // The fractions of a pixel.
  HWY_ALIGN Real down[kRun];
};

template <class Real>
HWY_INLINE void store_fraction(hn::Vec<hn::ScalableTag<double>> position, Real* to) {
  const hn::Rebind<Real, hn::ScalableTag<double>> d;
  if constexpr (std::is_same_v<Real, float>) {
    hn::Store(hn::DemoteTo(d, position - hn::Floor(position)), d, to);
  } else {
    hn::Store(position - hn::Floor(position), d, to);
  }
}

// In doubles, so that a centre on the very edge of a pixel falls to the side that it does in
// Pillow.
template <int Taps, class Real>
HWY_INLINE void locate(const WarpPlan& plan, Size size, std::size_t stride, const double* xs,
                       double y, int count, Positions<Real>& positions) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<std::int32_t, decltype(d)> di;
  const Homography m = plan.map;
  const bool perspective = m[6] != 0 || m[7] != 0;
  const auto row = hn::Set(d, static_cast<double>(stride));
  const auto first_tap = Taps > 1 ? row + hn::Set(d, 1) : hn::Zero(d);
  for (int i = 0; i < count; i += hn::MaxLanes(d)) {
    const auto x = hn::LoadU(d, xs + i);
    auto u = hn::Set(d, m[0]) * x + hn::Set(d, m[1] * y) + hn::Set(d, m[2]);
    auto v = hn::Set(d, m[3]) * x + hn::Set(d, m[4] * y) + hn::Set(d, m[5]);
    if (perspective) {
      const auto depth = hn::Set(d, m[6]) * x + hn::Set(d, m[7] * y) + hn::Set(d, 1);
      u = u / depth;
      v = v / depth;
    }
    const auto inside = hn::And(hn::And(u >= hn::Zero(d), u < hn::Set(d, size.width)),
                                hn::And(v >= hn::Zero(d), v < hn::Set(d, size.height)));
    if constexpr (Taps > 1) {
      u = hn::IfThenElseZero(inside, u - hn::Set(d, 0.5));
      v = hn::IfThenElseZero(inside, v - hn::Set(d, 0.5));
      store_fraction(u, positions.across + i);
      store_fraction(v, positions.down + i);
    }
    const auto offset = hn::Floor(v) * row + hn::Floor(u) + first_tap;
    hn::Store(hn::DemoteTo(di, hn::IfThenElse(inside, offset, hn::Set(d, -1))), di,
              positions.offsets + i);
  }
}

// Between the middle two. The cubic is Keys' with a = -1, summed in the order of Pillow's.
template <int Taps, class V>
HWY_INLINE V interpolate(const V (&v)[Taps], V t) {
  if constexpr (Taps == 1) {
    return v[0];
  } else if constexpr (Taps == 2) {
    return v[0] + t * (v[1] - v[0]);
  } else {
    const V rise = v[1] - v[0];
    const V second = v[2] - (rise + rise) - v[3];
    const V third = rise - v[2] + v[3];
    return v[1] + t * (v[2] - v[0] + t * (second + t * third));
  }
}

template <class D, class Integers>
HWY_INLINE hn::Vec<D> to_reals(D d, Integers integers) {
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    return hn::ConvertTo(d, integers);
  } else {
    return hn::PromoteTo(d, integers);
  }
}

// Cuts the fraction off.
template <class D, class V>
HWY_INLINE hn::Vec<D> to_integers(D d, V reals) {
  if constexpr (std::is_same_v<hn::TFromV<V>, float>) {
    return hn::ConvertTo(d, reals);
  } else {
    return hn::DemoteTo(d, reals);
  }
}

// One load fetches all the taps of a row. Gather instructions take three times as long where
// microcode guards them.
template <int Taps, class Real>
HWY_INLINE void sample(const std::uint8_t* plane, std::size_t stride,
                       const Positions<Real>& positions, int count, int fill,
                       std::uint8_t* HWY_RESTRICT out) {
  HWY_ALIGN std::int32_t taps[Taps][kRun];
  for (int i = 0; i < count; ++i) {
    const std::uint8_t* first = plane + positions.offsets[i];
#pragma GCC unroll 4
    for (int row = 0; row < Taps; ++row) taps[row][i] = load<std::int32_t>(first + row * stride);
  }
  const hn::ScalableTag<Real> d;
  const hn::Rebind<std::int32_t, decltype(d)> di;
  const hn::Rebind<std::uint8_t, decltype(d)> d8;
  using V = hn::Vec<decltype(d)>;
  for (int i = 0; i < count; i += hn::MaxLanes(d)) {
    const V across = Taps > 1 ? hn::Load(d, positions.across + i) : hn::Zero(d);
    const V down = Taps > 1 ? hn::Load(d, positions.down + i) : hn::Zero(d);
    V rows[Taps];
#pragma GCC unroll 4
    for (int row = 0; row < Taps; ++row) {
      auto bytes = hn::Load(di, taps[row] + i);
      V levels[Taps];
#pragma GCC unroll 4
      for (V& level : levels) {
        level = to_reals(d, hn::And(bytes, hn::Set(di, 255)));
        bytes = hn::ShiftRight<8>(bytes);
      }
      rows[row] = interpolate(levels, across);
    }
    const auto inner = to_integers(di, hn::Min(interpolate(rows, down), hn::Set(d, 255)));
    const auto outside = hn::Load(di, positions.offsets + i) < hn::Zero(di);
    hn::StoreU(hn::DemoteTo(d8, hn::IfThenElse(outside, hn::Set(di, fill), inner)), d8, out + i);
  }
}

template <int Taps, class Real>
void warp_with(StagedImage from, const WarpPlan& plan, Canvas& to) {
  const ImageHeader& source = from.header();
  const int margins = 2 * margin_of(plan.interpolation);
  const Size inner{source.height - margins, source.width - margins};
  const std::size_t stride = row_stride(source.width);
  const ChannelRows planes = channel_rows(from, 0);
  const int width = round_up(to.header().width, kFloats);
  Positions<Real> positions;
  for (int y = 0; y < to.header().height; ++y) {
    for (int x = 0; x < width; x += kRun) {
      const int count = std::min(kRun, width - x);
      locate<Taps>(plan, inner, stride, plan.xs + x, plan.ys[y], count, positions);
      for (int i = 0; i < to.header().plane_count(); ++i)
        sample<Taps>(planes[i], stride, positions, count, plan.fill[i], to.row(i, y) + x);
    }
  }
}

// Under a map that keeps the axes straight, many results are whole levels but for the last bit, and
// that bit decides what is left when the fraction is cut off. So those take Pillow's doubles.
template <int Taps>
void blend_with(StagedImage from, const WarpPlan& plan, Canvas& to) {
  const auto is_nil = [&](int i) { return std::abs(plan.map[i]) < 1e-9; };
  const bool is_upright = (is_nil(1) && is_nil(3)) || (is_nil(0) && is_nil(4));
  is_upright ? warp_with<Taps, double>(from, plan, to) : warp_with<Taps, float>(from, plan, to);
}

}  // namespace

void warp_pixels(StagedImage from, const WarpPlan& plan, Canvas& to) {
  switch (plan.interpolation) {
    case transforms::Interpolation::kNearest: return warp_with<1, float>(from, plan, to);
    case transforms::Interpolation::kBilinear: return blend_with<2>(from, plan, to);
    default: return blend_with<4>(from, plan, to);
  }
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image {

HWY_EXPORT(warp_pixels);

void warp_pixels(StagedImage from, const WarpPlan& plan, Canvas& to) {
  HWY_DYNAMIC_DISPATCH(warp_pixels)(from, plan, to);
}

}  // namespace infeed::image
#endif
