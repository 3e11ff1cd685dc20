#include "image/kernels/blur.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/blur.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "image/kernels/floats-inl.h"
#include "image/kernels/with_constant-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {
namespace {

using D16 = hn::CappedTag<std::int16_t, kRowAlignment>;
using D8 = hn::Rebind<std::uint8_t, D16>;
constexpr int kLanes = hn::MaxLanes(D16());
constexpr int kFractionBits = 6;  // Leaves room for the sum of two pixels.

HWY_INLINE hn::Vec<D16> widened(const std::uint8_t* from) {
  return hn::PromoteTo(D16(), hn::LoadU(D8(), from));
}

// So many taps at a time have their weights and their rows in registers.
constexpr int kTapsAtOnce = 5;

// Rows are blurred down this many at a time, so that their stores have drained before they are
// read again at other offsets.
constexpr int kRowsAtOnce = 8;

template <int Taps>
HWY_INLINE std::array<hn::Vec<D16>, Taps> weights_of(HalfFilter filter, int first_tap) {
  std::array<hn::Vec<D16>, Taps> weights;
#pragma GCC unroll 5
  for (int i = 0; i < Taps; ++i) weights[i] = hn::Set(D16(), filter[first_tap + i]);
  return weights;
}

// Some rows of sums, each with a margin on both sides.
struct Sums {
  std::int16_t* row(int index) const { return first + index * stride; }

  std::int16_t* first;
  std::ptrdiff_t stride;
  int rows;
};

template <int Taps>
HWY_INLINE void add_taps_down(StagedImage from, int plane, int first_row, HalfFilter filter,
                              int first_tap, PaddingMode edges, const Sums& sums) {
  const D16 d;
  const auto [height, width] = from.header().size();
  const auto weights = weights_of<Taps>(filter, first_tap);
  const std::uint8_t* const pixels = pixel_row(from, plane, 0);
  const std::size_t stride = row_stride(width);
  for (int row = 0; row < sums.rows; ++row) {
    std::array<const std::uint8_t*, Taps> above;
    std::array<const std::uint8_t*, Taps> below;
#pragma GCC unroll 5
    for (int i = 0; i < Taps; ++i) {
      above[i] = pixels + stride * padded_from(first_row + row - first_tap - i, height, edges);
      below[i] = pixels + stride * padded_from(first_row + row + first_tap + i, height, edges);
    }
    std::int16_t* HWY_RESTRICT out = sums.row(row);
    for (int x = 0; x < width; x += kLanes) {
      auto sum = first_tap == 0 ? hn::Zero(d) : hn::Load(d, out + x);
#pragma GCC unroll 5
      for (int i = 0; i < Taps; ++i) {
        const auto both = widened(above[i] + x) + widened(below[i] + x);
        sum += hn::MulFixedPoint15(hn::ShiftLeft<kFractionBits>(both), weights[i]);
      }
      hn::Store(sum, d, out + x);
    }
  }
}

HWY_INLINE void blur_down(StagedImage from, int plane, int first_row, HalfFilter filter,
                          PaddingMode edges, const Sums& sums) {
  for (int tap = 0; tap < std::ssize(filter); tap += kTapsAtOnce) {
    with_constant<kTapsAtOnce>(static_cast<int>(filter.size()) - tap, [&](auto taps) HWY_ATTR {
      add_taps_down<taps>(from, plane, first_row, filter, tap, edges, sums);
    });
  }
}

HWY_INLINE void fill_margins(const Sums& sums, int width, int reach, PaddingMode edges) {
  for (int tap = 1; tap <= reach; ++tap) {
    for (const int x : {-tap, width - 1 + tap}) {
      const int source = padded_from(x, width, edges);
      for (int row = 0; row < sums.rows; ++row) sums.row(row)[x] = sums.row(row)[source];
    }
  }
}

template <int Taps>
HWY_INLINE void blur_across(const Sums& sums, int width, HalfFilter filter,
                            std::uint8_t* HWY_RESTRICT out) {
  const D16 d;
  const auto weights = weights_of<Taps>(filter, 0);
  for (int row = 0; row < sums.rows; ++row, out += row_stride(width)) {
    for (int x = 0; x < width; x += kLanes) {
      const std::int16_t* centre = sums.row(row) + x;
      const auto both = [&](int tap) HWY_ATTR {
        return hn::SaturatedAdd(hn::LoadU(d, centre - tap), hn::LoadU(d, centre + tap));
      };
      auto sum = hn::Set(d, (1 << (kFractionBits - 1)) - 1);  // The products round halves up.
#pragma GCC unroll 5
      for (int tap = 0; tap < Taps; ++tap) sum += hn::MulFixedPoint15(both(tap), weights[tap]);
      for (int tap = Taps; Taps == kTapsAtOnce && tap < std::ssize(filter); ++tap)
        sum += hn::MulFixedPoint15(both(tap), hn::Set(d, filter[tap]));
      hn::Store(hn::DemoteTo(D8(), hn::ShiftRight<kFractionBits>(sum)), D8(), out + x);
    }
  }
}

// The mean of each pixel's 3 x 3, in which it counts five times.
HWY_INLINE void smooth(const std::uint8_t* row, std::ptrdiff_t stride, int width,
                       std::uint8_t* HWY_RESTRICT out) {
  constexpr std::int16_t kThirteenth = 5042;  // Of 1 << 16; exact for every sum.
  const D16 d;
  for (int x = 0; x < width; x += kLanes) {
    auto sum = hn::ShiftLeft<2>(widened(row + x)) + hn::Set(d, 6);
#pragma GCC unroll 9
    for (int i = 0; i < 9; ++i) sum += widened(row + (i / 3 - 1) * stride + x + i % 3 - 1);
    hn::Store(hn::DemoteTo(D8(), hn::MulHigh(sum, hn::Set(d, kThirteenth))), D8(), out + x);
  }
}

}  // namespace

void blur(StagedImage from, HalfFilter across, HalfFilter down, PaddingMode edges,
          Buffer<std::int16_t>& scratch, Canvas& to) {
  const auto [height, width] = from.header().size();
  const std::size_t margin = round_up(across.size(), kRowAlignment);
  const std::size_t stride = row_stride(width) + 2 * margin;
  Sums sums{scratch.reset(stride * kRowsAtOnce).data() + margin,
            static_cast<std::ptrdiff_t>(stride), 0};
  const auto taps_across = static_cast<int>(across.size());
  for (int plane = 0; plane < from.header().plane_count(); ++plane) {
    for (int y = 0; y < height; y += kRowsAtOnce) {
      sums.rows = std::min(kRowsAtOnce, height - y);
      blur_down(from, plane, y, down, edges, sums);
      fill_margins(sums, width, taps_across - 1, edges);
      with_constant<kTapsAtOnce>(taps_across, [&](auto taps) HWY_ATTR {
        blur_across<taps>(sums, from.header().width, across, to.row(plane, y));
      });
    }
  }
}

void sharpen(StagedImage from, float factor, Canvas& to) {
  const auto [height, width] = from.header().size();
  for (int plane = 0; plane < from.header().plane_count(); ++plane) {
    for (const int y : {0, height - 1})
      std::copy_n(pixel_row(from, plane, y), width, to.row(plane, y));
    for (int y = 1; y + 1 < height; ++y) {
      const std::uint8_t* row = pixel_row(from, plane, y);
      std::uint8_t* out = to.row(plane, y);
      smooth(row, static_cast<std::ptrdiff_t>(row_stride(width)), width, out);
      for (int x = 0; x < width; x += kFloats)
        store_levels(blend(load_levels(out + x), load_levels(row + x), splat(factor)), out + x);
      for (const int x : {0, width - 1}) out[x] = row[x];
    }
  }
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image {

HWY_EXPORT(blur);
HWY_EXPORT(sharpen);

void blur(StagedImage from, HalfFilter across, HalfFilter down, PaddingMode edges,
          Buffer<std::int16_t>& scratch, Canvas& to) {
  HWY_DYNAMIC_DISPATCH(blur)(from, across, down, edges, scratch, to);
}

void sharpen(StagedImage from, float factor, Canvas& to) {
  HWY_DYNAMIC_DISPATCH(sharpen)(from, factor, to);
}

}  // namespace infeed::image
#endif
