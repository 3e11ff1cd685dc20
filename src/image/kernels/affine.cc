#include "image/kernels/affine.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "image/filter.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/affine.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "image/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {
namespace {

constexpr int kRun = 256;     // Positions are found for this many pixels at a time.
constexpr int kPhases = 256;  // Of a pixel.

// For each phase, the four weights in Q14, each once for each byte of a pixel.
struct CubicTable {
  explicit CubicTable(double a) {
    for (int phase = 0; phase < kPhases; ++phase) {
      double sum = 0;
      for (int tap = 0, previous = 0; tap < 4; ++tap) {
        sum += keys_cubic(tap - 1 - static_cast<double>(phase) / kPhases, a);
        const auto rounded = static_cast<int>(std::lrint(sum * (1 << 14)));
        std::fill_n(&weights[16 * phase + 4 * tap], 4, rounded - std::exchange(previous, rounded));
      }
    }
  }

  alignas(64) std::array<std::int16_t, 16 * kPhases> weights{};
};

// The image and its margin, as red, green, blue and a spare byte. Cubics take levels less 128.
struct Interleaved {
  const std::uint32_t* origin;  // The image's first pixel.
  int stride;
  Size size;
};

Interleaved interleave_planes(StagedImage from, const AffinePlan& plan,
                              Buffer<std::uint32_t>& scratch) {
  const hn::CappedTag<std::uint8_t, kRowAlignment> d;
  const auto [height, width] = from.header().size();
  const int stride = width + 2 * kAffineMargin;
  const std::size_t words = static_cast<std::size_t>(stride) * (height + 2 * kAffineMargin);
  std::uint32_t* origin =
      scratch.reset(words + kRowAlignment).data() + kAffineMargin * (stride + 1);
  const auto row_at = [&](int y) { return origin + static_cast<std::ptrdiff_t>(y) * stride; };
  const std::uint8_t bias = plan.interpolation == transforms::Interpolation::kBicubic ? 0x80 : 0;
  const PaddingMode mode = plan.style == WarpStyle::kPillow ? PaddingMode::kEdge : plan.border.mode;
  const Fill& levels = plan.border.fill;
  const std::uint32_t fill = (levels[0] | levels[1] << 8 | levels[2] << 16) ^ bias * 0x010101;
  for (int y = 0; y < height; ++y) {
    const ChannelRows rows = channel_rows(from, y);
    std::uint32_t* out = row_at(y);
    for (int x = 0; x < width; x += hn::MaxLanes(d)) {
      const auto channel = [&](int i) HWY_ATTR {
        return hn::Xor(hn::LoadU(d, rows[i] + x), hn::Set(d, bias));
      };
      hn::StoreInterleaved4(channel(0), channel(1), channel(2), hn::Zero(d), d,
                            reinterpret_cast<std::uint8_t*>(out + x));
    }
    for (int i = 1; i <= kAffineMargin; ++i) {
      for (const int x : {-i, width - 1 + i})
        out[x] = mode == PaddingMode::kConstant ? fill : out[padded_from(x, width, mode)];
    }
  }
  for (int i = 1; i <= kAffineMargin; ++i) {
    for (const int y : {-i, height - 1 + i}) {
      std::uint32_t* out = row_at(y) - kAffineMargin;
      mode == PaddingMode::kConstant
          ? std::fill_n(out, stride, fill)
          : std::copy_n(row_at(padded_from(y, height, mode)) - kAffineMargin, stride, out);
    }
  }
  return {origin, stride, {height, width}};
}

struct Positions {
  HWY_ALIGN std::int32_t offsets[kRun];  // Of the pixel above and to the left.
  HWY_ALIGN std::int32_t across[kRun];   // The phases.
  HWY_ALIGN std::int32_t down[kRun];
};

// In phases, with the first pixel's centre at 0. It stays so near the image that its taps are in
// the margin, since a mirrored image is the same at mirrored positions.
HWY_INLINE VI folded(VF position, int length, PaddingMode mode) {
  if (mode == PaddingMode::kReflect || mode == PaddingMode::kSymmetric) {
    const float mirror = mode == PaddingMode::kReflect ? 0 : -0.5F;
    const float period = std::max(2 * (static_cast<float>(length - 1) - 2 * mirror), 1.0F);
    position -= splat(mirror);
    position =
        hn::Abs(position - hn::Round(position * splat(1 / period)) * splat(period)) + splat(mirror);
  }
  position = hn::Min(hn::Max(position, splat(-2)), splat(static_cast<float>(length + 1)));
  return hn::NearestInt(position * splat(kPhases));
}

HWY_INLINE void locate(const AffinePlan& plan, const Interleaved& source, int left, int y,
                       int count, Positions& positions) {
  const DI d;
  const Homography& m = plan.map;
  const auto start = [&](int row) HWY_ATTR {
    const double at = m[row] * (left + 0.5) + m[row + 1] * (y + 0.5) + m[row + 2] - 0.5;
    return splat(static_cast<float>(at));
  };
  const VF first_u = start(0);
  const VF first_v = start(3);
  const VI half =
      hn::Set(d, plan.interpolation == transforms::Interpolation::kNearest ? kPhases / 2 : 0);
  for (int i = 0; i < count; i += kFloats) {
    const VF steps = hn::ConvertTo(DF(), hn::Iota(d, 0) + hn::Set(d, i));
    const VI u = half + folded(first_u + steps * splat(static_cast<float>(m[0])), source.size.width,
                               plan.border.mode);
    const VI v = half + folded(first_v + steps * splat(static_cast<float>(m[3])),
                               source.size.height, plan.border.mode);
    hn::Store(hn::ShiftRight<8>(v) * hn::Set(d, source.stride) + hn::ShiftRight<8>(u), d,
              positions.offsets + i);
    hn::Store(hn::And(u, hn::Set(d, kPhases - 1)), d, positions.across + i);
    hn::Store(hn::And(v, hn::Set(d, kPhases - 1)), d, positions.down + i);
  }
}

// Each takes a `count` that is a multiple of the vectors' size. A result has 6 fraction bits, and
// `bias` decides what becomes of them.

HWY_INLINE void sample_bilinear(const Interleaved& source, const Positions& positions, int count,
                                std::int16_t bias, std::uint32_t* HWY_RESTRICT out) {
  HWY_ALIGN std::uint32_t pairs[2][2 * kRun];
  for (int i = 0; i < count; ++i) {
    const std::uint32_t* first = source.origin + positions.offsets[i];
    std::memcpy(&pairs[0][2 * i], first, 8);
    std::memcpy(&pairs[1][2 * i], first + source.stride, 8);
  }
  const DU du;
  const hn::Repartition<std::int16_t, DU> d;
  using V = hn::Vec<decltype(d)>;
  const auto lerp = [](V from, V to, V share)
                        HWY_ATTR { return from + hn::MulFixedPoint15(to - from, share); };
  for (int i = 0; i < count; i += kFloats) {
    const auto share = [&](const std::int32_t* phases) HWY_ATTR {
      const VI own = hn::Load(DI(), phases + i);
      return hn::BitCast(d, hn::Or(hn::ShiftLeft<7>(own), hn::ShiftLeft<23>(own)));
    };
    const V across = share(positions.across);
    V even[2];  // Red and blue, of the upper and the lower row,
    V odd[2];   // and green.
#pragma GCC unroll 2
    for (int row = 0; row < 2; ++row) {
      const auto low = hn::Load(du, &pairs[row][2 * i]);
      const auto high = hn::Load(du, &pairs[row][2 * i + kFloats]);
      const V left = hn::BitCast(d, hn::ConcatEven(du, high, low));
      const V right = hn::BitCast(d, hn::ConcatOdd(du, high, low));
      const V bits = hn::Set(d, 255 << 6);
      even[row] = lerp(hn::And(hn::ShiftLeft<6>(left), bits),
                       hn::And(hn::ShiftLeft<6>(right), bits), across);
      odd[row] = lerp(hn::And(hn::ShiftRight<2>(left), bits),
                      hn::And(hn::ShiftRight<2>(right), bits), across);
    }
    const auto levels = [&](const V(&rows)[2]) HWY_ATTR {
      return hn::ShiftRight<6>(lerp(rows[0], rows[1], share(positions.down)) + hn::Set(d, bias));
    };
    hn::Store(hn::BitCast(du, hn::Or(levels(even), hn::ShiftLeft<8>(levels(odd)))), du, out + i);
  }
}

using D128 = hn::Full128<std::int16_t>;

template <class D>
HWY_INLINE hn::Vec<D128> sum_of_halves(D /*d*/, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(D()) == 8) {
    return v;
  } else {
    return hn::LowerHalf(D128(), v) + hn::UpperHalf(D128(), v);
  }
}

// Two pixels' worth of lanes, which add up to the result.
HWY_INLINE hn::Vec<D128> cubic_sums(const std::uint32_t* first, std::ptrdiff_t stride,
                                    const std::int16_t* across, const std::int16_t* down) {
  const hn::CappedTag<std::int16_t, 16> d;
  const hn::Rebind<std::int8_t, decltype(d)> d8;
  const hn::Repartition<std::uint32_t, decltype(d)> d32;
  auto sums = hn::Zero(D128());
#pragma GCC unroll 2
  for (std::size_t lane = 0; lane < 16; lane += hn::MaxLanes(d)) {
    auto sum = hn::Zero(d);
#pragma GCC unroll 4
    for (int row = 0; row < 4; ++row) {
      const auto* bytes = reinterpret_cast<const std::int8_t*>(first + row * stride) + lane;
      const auto weight =
          hn::Set(d32, load<std::uint32_t>(reinterpret_cast<const std::uint8_t*>(down + 4 * row)));
      sum += hn::MulFixedPoint15(hn::ShiftLeft<7>(hn::PromoteTo(d, hn::LoadU(d8, bytes))),
                                 hn::BitCast(d, weight));
    }
    sums += sum_of_halves(d, hn::MulFixedPoint15(sum + sum, hn::Load(d, across + lane)));
  }
  return sums;
}

HWY_INLINE void sample_bicubic(const Interleaved& source, const Positions& positions, int count,
                               const CubicTable& table, std::int16_t bias,
                               std::uint32_t* HWY_RESTRICT out) {
  const D128 d;
  const hn::Repartition<std::int64_t, D128> d64;
  const hn::Rebind<std::uint8_t, D128> d8;
  const std::ptrdiff_t stride = source.stride;
  const std::uint32_t* corner = source.origin - stride - 1;
  const auto sums_at = [&](int i) HWY_ATTR {
    return hn::BitCast(d64, cubic_sums(corner + positions.offsets[i], stride,
                                       &table.weights[16 * positions.across[i]],
                                       &table.weights[16 * positions.down[i]]));
  };
  for (int i = 0; i < count; i += 2) {
    const auto first = sums_at(i);
    const auto second = sums_at(i + 1);
    const auto both = hn::BitCast(d, hn::InterleaveLower(d64, first, second)) +
                      hn::BitCast(d, hn::InterleaveUpper(d64, first, second));
    hn::StoreU(hn::DemoteTo(d8, hn::ShiftRight<6>(both + hn::Set(d, (128 << 6) + bias))), d8,
               reinterpret_cast<std::uint8_t*>(out + i));
  }
}

// The run of a row whose centres lie within the image, by the very doubles that Pillow compares.
std::pair<int, int> inside_of_row(const Homography& m, Size size, int y, int width) {
  int begin = 0;
  int end = width;
  for (const int row : {0, 3}) {
    const double length = row == 0 ? size.width : size.height;
    const double step = m[row];
    const auto first_past = [&](double edge) {
      const auto is_past = [&](int x) {
        return (step * (x + 0.5) + m[row + 1] * (y + 0.5) + m[row + 2] >= edge) == (step >= 0);
      };
      if (is_past(0)) return 0;
      if (!is_past(width - 1)) return width;
      const double guess = (edge - m[row + 2] - m[row + 1] * (y + 0.5)) / step;
      int x = static_cast<int>(std::clamp<double>(guess, 0, width - 1));
      while (!is_past(x)) ++x;
      while (is_past(x - 1)) --x;
      return x;
    };
    begin = std::max(begin, first_past(step >= 0 ? 0 : length));
    end = std::min(end, first_past(step >= 0 ? length : 0));
  }
  return {begin, std::max(begin, end)};
}

HWY_INLINE void split_planes(const std::uint32_t* pixels, int count, Canvas& to, int left, int y) {
  const hn::CappedTag<std::uint8_t, kRowAlignment> d;
  const int planes = to.header().plane_count();
  std::array<std::uint8_t*, 3> rows{};
  for (int plane = 0; plane < planes; ++plane) rows[plane] = to.row(plane, y) + left;
  for (int i = 0; i < count; i += hn::MaxLanes(d)) {
    hn::Vec<decltype(d)> channels[4];
    hn::LoadInterleaved4(d, reinterpret_cast<const std::uint8_t*>(pixels + i), channels[0],
                         channels[1], channels[2], channels[3]);
    hn::Store(channels[0], d, rows[0] + i);
    if (planes == 1) continue;
    hn::Store(channels[1], d, rows[1] + i);
    hn::Store(channels[2], d, rows[2] + i);
  }
}

}  // namespace

void warp_affine(StagedImage from, const AffinePlan& plan, Buffer<std::uint32_t>& scratch,
                 Canvas& to) {
  static const CubicTable kPillowCubic(-1);
  static const CubicTable kOpenCvCubic(-0.75);
  const bool is_pillow = plan.style == WarpStyle::kPillow;
  const Interleaved source = interleave_planes(from, plan, scratch);
  const auto [height, width] = to.header().size();
  Positions positions;
  HWY_ALIGN std::uint32_t pixels[kRun];
  for (int y = 0; y < height; ++y) {
    const auto [begin, end] =
        is_pillow ? inside_of_row(plan.map, source.size, y, width) : std::pair(0, width);
    for (int left = begin / kRowAlignment * kRowAlignment; left < end; left += kRun) {
      const int count = std::min(kRun, round_up(end - left, kRowAlignment));
      locate(plan, source, left, y, count, positions);
      if (plan.interpolation == transforms::Interpolation::kBicubic) {
        // Pillow's bias only keeps the products' roundings from lowering a flat area.
        sample_bicubic(source, positions, count, is_pillow ? kPillowCubic : kOpenCvCubic,
                       is_pillow ? 2 : 32, pixels);
      } else if (plan.interpolation == transforms::Interpolation::kBilinear) {
        sample_bilinear(source, positions, count, is_pillow ? 0 : 32, pixels);
      } else {
        for (int i = 0; i < count; ++i) pixels[i] = source.origin[positions.offsets[i]];
      }
      split_planes(pixels, count, to, left, y);
    }
    for (int plane = 0; plane < to.header().plane_count(); ++plane) {
      const auto fill = static_cast<std::uint8_t>(plan.border.fill[plane]);
      std::fill_n(to.row(plane, y), begin, fill);
      std::fill_n(to.row(plane, y) + end, width - end, fill);
    }
  }
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image {

HWY_EXPORT(warp_affine);

void warp_affine(StagedImage from, const AffinePlan& plan, Buffer<std::uint32_t>& scratch,
                 Canvas& to) {
  HWY_DYNAMIC_DISPATCH(warp_affine)(from, plan, scratch, to);
}

}  // namespace infeed::image
#endif
