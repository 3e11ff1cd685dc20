#include "image/kernels/convolve.h"

#include <algorithm>

#include "image/kernels/strip.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/convolve.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "image/kernels/tile-inl.h"
#include "image/kernels/with_constant-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {
namespace {

constexpr int kRowFractionBits = kStripFractionBits - 1;
constexpr int kSumFractionBits = kRowFractionBits - 1;

// So many taps are unrolled, which is enough for a bicubic shrink by two and a half.
constexpr int kTapsAtOnce = 10;

HWY_INLINE V16 broadcast(std::uint32_t weight_pair) {
  return hn::BitCast(D16(), hn::Set(hn::Repartition<std::uint32_t, D16>(), weight_pair));
}

// One vector of one output of a filter with very many taps. `input(i)` points to input `i`.
template <class Input>
HWY_NOINLINE void exact_sum(const Filter& filter, int output, Input input, std::int16_t* out) {
  std::array<std::int32_t, kLanes> sums{};
  for (int tap = 0; tap < filter.taps; ++tap) {
    const std::int16_t* values = input(filter.starts[output] + tap);
    const int weight = filter.weight(tap, output);
    for (int i = 0; i < kLanes; ++i) sums[i] += values[i] * weight;
  }
  for (int i = 0; i < kLanes; ++i) out[i] = static_cast<std::int16_t>((sums[i] + (1 << 14)) >> 15);
}

HWY_INLINE Tile exact_columns(const std::int16_t* columns, int first_column, const Filter& filter,
                              int x) {
  HWY_ALIGN std::int16_t sums[kOutputsPerTile * kLanes] = {};
  const auto column = [&](int index) { return columns + (index - first_column) * kLanes; };
  for (int i = 0; i < std::min(kOutputsPerTile, filter.count - x); ++i) {
    exact_sum(filter, x + i, column, sums + i * kLanes);
  }
  Tile tile;
#pragma GCC unroll 8
  for (int i = 0; i < kOutputsPerTile; ++i) tile[i] = hn::Load(D16(), sums + i * kLanes);
  return tile;
}

// `Taps` is all of the filter's taps, or kTapsAtOnce of them.
template <int Taps>
HWY_INLINE Tile rounded_columns(const std::int16_t* columns, std::ptrdiff_t first_column,
                                const Filter& filter, std::ptrdiff_t x) {
  const std::ptrdiff_t padded = filter.padded;
  const std::uint32_t* weights = filter.weight_pairs.data() + x;
  const std::int32_t* starts = filter.starts.data() + x;
  const auto product = [&](std::ptrdiff_t tap, int i) HWY_ATTR {
    return hn::MulFixedPoint15(hn::Load(D16(), columns + (starts[i] - first_column + tap) * kLanes),
                               broadcast(weights[tap * padded + i]));
  };
  Tile tile;
#pragma GCC unroll 8
  for (int i = 0; i < kOutputsPerTile; ++i) {
    tile[i] = product(0, i);
#pragma GCC unroll 10
    for (int tap = 1; tap < Taps; ++tap) tile[i] += product(tap, i);
  }
  for (int tap = Taps; Taps == kTapsAtOnce && tap < filter.taps; ++tap) {
#pragma GCC unroll 8
    for (int i = 0; i < kOutputsPerTile; ++i) tile[i] += product(tap, i);
  }
  return tile;
}

// `sum_at(x)` gives the tile of the outputs from `x` on.
template <class Sum>
HWY_NOINLINE void write_columns(const Filter& filter, std::int16_t* HWY_RESTRICT rows,
                                std::size_t stride, Sum sum_at) {
  const D16 d;
  for (std::ptrdiff_t x = 0; x < filter.padded; x += kOutputsPerTile) {
    Tile tile = sum_at(x);
    if (filter.overshoots) {  // Pillow keeps 8 bits between its passes.
#pragma GCC unroll 8
      for (V16& v : tile) {
        v = hn::Min(hn::Max(v, hn::Set(d, -128 * (1 << kRowFractionBits))),
                    hn::Set(d, 127 * (1 << kRowFractionBits)));
      }
    }
    tile = transpose(tile);
    std::int16_t* out = rows + x;
#pragma GCC unroll 8
    for (int y = 0; y < 8; ++y, out += stride) scatter_parts(d, tile[y], out, 8 * stride);
  }
}

// Adds `Taps` rows from `first_tap` on to `sums`, or with the first tap starts them.
template <int Taps, bool Starts>
HWY_INLINE void add_rows(const RowSource& source, int y, int first_tap, int width,
                         std::int16_t* HWY_RESTRICT sums) {
  const D16 d;
  const Filter& filter = *source.filter;
  std::array<const std::int16_t*, Taps> rows;
  std::array<V16, Taps> weights;
#pragma GCC unroll 4
  for (int i = 0; i < Taps; ++i) {
    rows[i] = source.ring.row(filter.starts[y] + first_tap + i);
    weights[i] = broadcast(filter.weight_pairs[(first_tap + i) * filter.padded + y]);
  }
  for (int x = 0; x < width; x += kLanes) {
    V16 sum = Starts ? hn::Zero(d) : hn::Load(d, sums + x);
#pragma GCC unroll 4
    for (int i = 0; i < Taps; ++i) sum += hn::MulFixedPoint15(hn::Load(d, rows[i] + x), weights[i]);
    hn::Store(sum, d, sums + x);
  }
}

HWY_INLINE void sum_rows(const RowSource& source, int y, int width, std::int16_t* sums) {
  const int taps = source.filter->taps;
  if (HWY_UNLIKELY(taps > kMostRoundedTaps)) {
    for (int x = 0; x < width; x += kLanes) {
      exact_sum(*source.filter, y, [&](int row) { return source.ring.row(row) + x; }, sums + x);
    }
    return;
  }
  int tap = (taps - 1) % 4 + 1;
  switch (tap) {
    case 1: add_rows<1, true>(source, y, 0, width, sums); break;
    case 2: add_rows<2, true>(source, y, 0, width, sums); break;
    case 3: add_rows<3, true>(source, y, 0, width, sums); break;
    default: add_rows<4, true>(source, y, 0, width, sums); break;
  }
  for (; tap < taps; tap += 4) add_rows<4, false>(source, y, tap, width, sums);
}

// The bias that turns a sum back into 0..255 and rounds it.
HWY_INLINE V16 biased(V16 sum) {
  return sum + hn::Set(D16(), (128 << kSumFractionBits) + (1 << (kSumFractionBits - 1)));
}

HWY_INLINE void narrow(V16 biased_sum, std::uint8_t* out) {
  const hn::Rebind<std::uint8_t, D16> d8;
  hn::Store(hn::DemoteTo(d8, hn::ShiftRight<kSumFractionBits>(biased_sum)), d8, out);
}

}  // namespace

void convolve_columns(const std::int16_t* HWY_RESTRICT columns, int first_column,
                      const Filter& filter, std::int16_t* HWY_RESTRICT rows, std::size_t stride) {
  if (HWY_UNLIKELY(filter.taps > kMostRoundedTaps)) {
    return write_columns(filter, rows, stride, [&](std::ptrdiff_t x) HWY_ATTR {
      return exact_columns(columns, first_column, filter, static_cast<int>(x));
    });
  }
  with_constant<kTapsAtOnce>(filter.taps, [&](auto taps) HWY_ATTR {
    write_columns(filter, rows, stride, [=, &filter](std::ptrdiff_t x) HWY_ATTR {
      return rounded_columns<taps>(columns, first_column, filter, x);
    });
  });
}

void convolve_rows(const Band& band) {
  const D16 d;
  const int width = band.width;
  const int planes = band.colour == Colour::kGrey ? 1 : 3;
  const std::size_t stride = band.sources[0].ring.stride;
  std::int16_t* const first = band.scratch;
  std::int16_t* const second = first + stride;
  std::int16_t* const third = second + stride;

  for (int y = band.first_row; y < band.end_row; ++y) {
    for (int i = 0; i < planes; ++i) sum_rows(band.sources[i], y, width, first + i * stride);
    const std::ptrdiff_t offset = (y - band.first_row) * band.out_stride;

    if (band.colour == Colour::kYCbCr) {  // By ITU-T T.871.
      std::uint8_t* const red = band.out[0] + offset;
      std::uint8_t* const green = band.out[1] + offset;
      std::uint8_t* const blue = band.out[2] + offset;
      for (int x = 0; x < width; x += kLanes) {
        const V16 luma = biased(hn::Load(d, first + x));
        const V16 cb = hn::Load(d, second + x);
        const V16 cr = hn::Load(d, third + x);
        narrow(luma + cr + times(cr, q15(0.402)), red + x);
        narrow(luma - times(cb, q15(0.344136)) - times(cr, q15(0.714136)), green + x);
        narrow(luma + cb + times(cb, q15(0.772)), blue + x);
      }
    } else if (planes > band.channels) {  // RGB to grey, by ITU-R BT.601.
      std::uint8_t* const grey = band.out[0] + offset;
      for (int x = 0; x < width; x += kLanes) {
        narrow(biased(times(hn::Load(d, first + x), q15(0.299)) +
                      times(hn::Load(d, second + x), q15(0.587)) +
                      times(hn::Load(d, third + x), q15(0.114))),
               grey + x);
      }
    } else {
      for (int i = 0; i < planes; ++i) {
        std::uint8_t* const out = band.out[i] + offset;
        for (int x = 0; x < width; x += kLanes) {
          narrow(biased(hn::Load(d, first + i * stride + x)), out + x);
        }
      }
    }
  }
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image {

HWY_EXPORT(convolve_columns);
HWY_EXPORT(convolve_rows);

void convolve_columns(const std::int16_t* columns, int first_column, const Filter& filter,
                      std::int16_t* rows, std::size_t stride) {
  HWY_DYNAMIC_DISPATCH(convolve_columns)(columns, first_column, filter, rows, stride);
}

void convolve_rows(const Band& band) { HWY_DYNAMIC_DISPATCH(convolve_rows)(band); }

}  // namespace infeed::image
#endif
