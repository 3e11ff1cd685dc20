#include "image/kernels/blur.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/blur.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "image/kernels/floats-inl.h"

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

HWY_INLINE void blur_down(StagedImage from, int plane, int y, HalfFilter filter, PaddingMode edges,
                          std::int16_t* HWY_RESTRICT sums) {
  const D16 d;
  const auto [height, width] = from.header().size();
  for (int tap = 0; tap < std::ssize(filter); ++tap) {
    const std::uint8_t* above = pixel_row(from, plane, padded_from(y - tap, height, edges));
    const std::uint8_t* below = pixel_row(from, plane, padded_from(y + tap, height, edges));
    const auto weight = hn::Set(d, filter[tap]);
    for (int x = 0; x < width; x += kLanes) {
      const auto both = hn::ShiftLeft<kFractionBits>(widened(above + x) + widened(below + x));
      hn::Store(
          hn::MulFixedPoint15(both, weight) + (tap == 0 ? hn::Zero(d) : hn::Load(d, sums + x)), d,
          sums + x);
    }
  }
}

HWY_INLINE void blur_across(std::int16_t* sums, int width, HalfFilter filter, PaddingMode edges,
                            std::uint8_t* HWY_RESTRICT out) {
  const D16 d;
  for (int tap = 1; tap < std::ssize(filter); ++tap) {
    for (const int x : {-tap, width - 1 + tap}) sums[x] = sums[padded_from(x, width, edges)];
  }
  for (int x = 0; x < width; x += kLanes) {
    auto sum = hn::Set(d, (1 << (kFractionBits - 1)) - 1);  // The products round halves up.
    for (int tap = 0; tap < std::ssize(filter); ++tap) {
      const auto both =
          hn::SaturatedAdd(hn::LoadU(d, sums + x - tap), hn::LoadU(d, sums + x + tap));
      sum += hn::MulFixedPoint15(both, hn::Set(d, filter[tap]));
    }
    hn::Store(hn::DemoteTo(D8(), hn::ShiftRight<kFractionBits>(sum)), D8(), out + x);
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
  std::int16_t* sums = scratch.reset(row_stride(width) + 2 * margin).data() + margin;
  for (int plane = 0; plane < from.header().plane_count(); ++plane) {
    for (int y = 0; y < height; ++y) {
      blur_down(from, plane, y, down, edges, sums);
      blur_across(sums, width, across, edges, to.row(plane, y));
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
