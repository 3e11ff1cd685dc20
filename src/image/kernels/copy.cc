#include "image/kernels/copy.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/copy.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using D = hn::CappedTag<std::uint8_t, kRowAlignment>;
constexpr int kBytes = hn::MaxLanes(D());

template <int PixelBytes>
HWY_INLINE void split_vector(const std::uint8_t* pixels, std::uint8_t* first_plane,
                             std::size_t plane_bytes) {
  const D d;
  hn::Vec<D> channels[4];
  if constexpr (PixelBytes == 3) {
    hn::LoadInterleaved3(d, pixels, channels[0], channels[1], channels[2]);
  } else {
    hn::LoadInterleaved4(d, pixels, channels[0], channels[1], channels[2], channels[3]);
  }
  for (int i = 0; i < 3; ++i) hn::Store(channels[i], d, first_plane + i * plane_bytes);
}

template <int PixelBytes>
HWY_INLINE void split_row(const std::uint8_t* pixels, Canvas& canvas, int y) {
  const auto [height, width] = canvas.header().size();
  const int stride = static_cast<int>(row_stride(width));
  const std::size_t plane_bytes = row_stride(width) * height;
  std::uint8_t* row = canvas.row(0, y);
  int x = 0;
  for (; x + kBytes <= width; x += kBytes)
    split_vector<PixelBytes>(pixels + PixelBytes * x, row + x, plane_bytes);
  for (; x < stride; x += kBytes) {
    std::uint8_t rest[PixelBytes * kBytes] = {};
    if (x < width) std::copy_n(pixels + PixelBytes * x, PixelBytes * (width - x), rest);
    split_vector<PixelBytes>(rest, row + x, plane_bytes);
  }
}

}  // namespace

void split_channels(const std::uint8_t* pixels, int pixel_bytes, Canvas& canvas, int y) {
  pixel_bytes == 3 ? split_row<3>(pixels, canvas, y) : split_row<4>(pixels, canvas, y);
}

void copy_rows(const RowCopy& copy) {
  const hn::Full128<std::uint8_t> d;
  const auto [height, width] = copy.size;
  const auto order = copy.mirrored ? hn::Set(d, 15) - hn::Iota(d, 0) : hn::Iota(d, 0);
  const std::ptrdiff_t direction = copy.mirrored ? -1 : 1;
  const std::ptrdiff_t from_stride = copy.from_stride;
  const std::uint8_t* const from = copy.from + (copy.mirrored ? width - 16 : 0);
  std::uint8_t* to = copy.to;
  for (int y = 0; y < height; ++y, to += row_stride(width)) {
    for (int x = 0; x < width; x += 16)
      hn::Store(hn::TableLookupBytes(hn::LoadU(d, from + y * from_stride + x * direction), order),
                d, to + x);
  }
}

// Interleaving the two halves of 16 rows four times transposes them.
void transpose_pixels(StagedImage from, Canvas& to) {
  const hn::Full128<std::uint8_t> d;
  using Block = std::array<hn::Vec<decltype(d)>, 16>;
  const auto [height, width] = from.header().size();
  for (int plane = 0; plane < from.header().plane_count(); ++plane) {
    for (int top = 0; top < height; top += 16) {
      std::array<const std::uint8_t*, 16> rows;
      for (int i = 0; i < 16; ++i) rows[i] = pixel_row(from, plane, std::min(top + i, height - 1));
      for (int left = 0; left < width; left += 16) {
        Block block;
#pragma GCC unroll 16
        for (int i = 0; i < 16; ++i) block[i] = hn::LoadU(d, rows[i] + left);
#pragma GCC unroll 4
        for (int round = 0; round < 4; ++round) {
          const Block before = block;
#pragma GCC unroll 8
          for (int i = 0; i < 8; ++i) {
            block[2 * i] = hn::InterleaveLower(d, before[i], before[i + 8]);
            block[2 * i + 1] = hn::InterleaveUpper(d, before[i], before[i + 8]);
          }
        }
        std::uint8_t* out = to.row(plane, left) + top;
        for (int i = 0; i < std::min(16, width - left); ++i, out += row_stride(height))
          hn::Store(block[i], d, out);
      }
    }
  }
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image {

HWY_EXPORT(split_channels);
HWY_EXPORT(copy_rows);
HWY_EXPORT(transpose_pixels);

void transpose_pixels(StagedImage from, Canvas& to) {
  HWY_DYNAMIC_DISPATCH(transpose_pixels)(from, to);
}

void split_channels(const std::uint8_t* pixels, int pixel_bytes, Canvas& canvas, int y) {
  HWY_DYNAMIC_DISPATCH(split_channels)(pixels, pixel_bytes, canvas, y);
}

void copy_rows(const RowCopy& copy) { HWY_DYNAMIC_DISPATCH(copy_rows)(copy); }

}  // namespace infeed::image
#endif
