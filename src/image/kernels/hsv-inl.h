// Changes of colour through HSV in 8 bits, whose steps are too coarse to leave out. Only the
// divisions are in floats, where they are exact.

#if defined(INFEED_IMAGE_KERNELS_HSV_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFEED_IMAGE_KERNELS_HSV_INL_H_
#undef INFEED_IMAGE_KERNELS_HSV_INL_H_
#else
#define INFEED_IMAGE_KERNELS_HSV_INL_H_
#endif

#include "image/kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {

using DReals = hn::Repartition<float, DBytes>;
using DInts = hn::Repartition<std::int32_t, DBytes>;
using VReals = hn::Vec<DReals>;

// The whole number nearest to `compute(a, b)`, of unsigned lanes.
template <class Compute>
HWY_INLINE VShorts in_floats(VShorts a, VShorts b, Compute compute) {
  const auto of_half = [&](int half) HWY_ATTR {
    const auto reals = [&](VShorts v) HWY_ATTR {
      const auto both = hn::BitCast(hn::RebindToUnsigned<DInts>(), v);
      const auto own = half == 0 ? hn::And(both, hn::Set(hn::RebindToUnsigned<DInts>(), 0xFFFF))
                                 : hn::ShiftRight<16>(both);
      return hn::ConvertTo(DReals(), hn::BitCast(DInts(), own));
    };
    // Adding 2^23 leaves the nearest whole number in the low bits.
    return hn::BitCast(DInts(), compute(reals(a), reals(b)) + hn::Set(DReals(), 0x1p23F));
  };
  return hn::OddEven(hn::BitCast(DShorts(), hn::ShiftLeft<16>(of_half(1))),
                     hn::BitCast(DShorts(), of_half(0)));
}

// Pillow's hue goes round in 255 steps and is rounded down, as is its saturation.
struct PillowHsv {
  static constexpr int kSteps = 255;
  static constexpr float kRounding = -0.4995F;  // A quotient is a 510th or more from the next step.
};

// OpenCV's has 180, and both go to the nearest.
struct OpenCvHsv {
  static constexpr int kSteps = 180;
  static constexpr float kRounding = 0.0005F;
};

struct HsvShorts {
  VShorts hue;
  VShorts saturation;
  VShorts value;
};

// `change` takes and gives an HsvShorts, whose hue is from 0 to the steps.
template <class Space, class Change>
HWY_INLINE void change_hsv(Planes planes, int count, Change change) {
  const DBytes d;
  constexpr int kSteps = Space::kSteps;
  // One more is added and taken off, so that the sum with 2^23 never falls below that.
  const auto quotient = [](VShorts top, VShorts bottom, float factor) HWY_ATTR {
    const auto divide = [&](VReals a, VReals b) HWY_ATTR {
      return a * hn::Set(DReals(), factor) / b + hn::Set(DReals(), 1 + Space::kRounding);
    };
    return in_floats(top, hn::Max(bottom, shorts(1)), divide) - shorts(1);
  };
  for (int x = 0; x < count; x += kBytes) {
    const VBytes red = hn::LoadU(d, planes[0] + x);
    const VBytes green = hn::LoadU(d, planes[1] + x);
    const VBytes blue = hn::LoadU(d, planes[2] + x);
    const VBytes highest = hn::Max(hn::Max(red, green), blue);
    const VBytes span = highest - hn::Min(hn::Min(red, green), blue);
    const auto by_highest = [&](VBytes of_red, VBytes of_green, VBytes of_blue) HWY_ATTR {
      return hn::IfThenElse(red == highest, of_red,
                            hn::IfThenElse(green == highest, of_green, of_blue));
    };
    const VBytes ahead = by_highest(green, blue, red);
    const VBytes behind = by_highest(blue, red, green);
    // The hue is counted from a third of a turn before the highest channel's own.
    const VBytes start =
        by_highest(hn::Set(d, 2 * kSteps / 3), hn::Zero(d), hn::Set(d, kSteps / 3));

    VShorts sectors[2];
    VShorts highs[2];
    VShorts lows[2];
    VShorts middles[2];
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
      const VShorts chroma = half_of(span, half);
      const VShorts one_or_more = hn::Max(chroma, shorts(1));
      const VShorts around =
          half_of(ahead, half) - half_of(behind, half) + one_or_more + one_or_more;
      const VShorts hue = half_of(start, half) + quotient(around, chroma, kSteps / 6.0F);
      const VShorts value = half_of(highest, half);
      const HsvShorts own =
          change(HsvShorts{hue - hn::IfThenElseZero(hue > shorts(kSteps - 1), shorts(kSteps)),
                           quotient(chroma, value, 255), value});

      // In each sixth of the turn, one channel rises or falls between the other two.
      const VShorts sixths = own.hue * shorts(6);
      sectors[half] = as_shorts(hn::MulHigh(as_words(sixths) + words(1), words(65536 / kSteps)));
      const VShorts within = sixths - sectors[half] * shorts(kSteps);
      const VShorts dip =
          hn::IfThenElse(hn::TestBit(sectors[half], shorts(1)), within, shorts(kSteps) - within);
      const VShorts depth = own.value * own.saturation;
      const auto part = [](VReals a, VReals b)
                            HWY_ATTR { return a * b * hn::Set(DReals(), 1.0F / (255 * kSteps)); };
      highs[half] = own.value;
      lows[half] = own.value - as_shorts(hn::MulHigh(as_words(depth) + words(128), words(257)));
      middles[half] = own.value - in_floats(depth, dip, part);
    }
    const VBytes sector = joined(sectors[0], sectors[1]);
    const VBytes high = joined(highs[0], highs[1]);
    const VBytes low = joined(lows[0], lows[1]);
    const VBytes middle = joined(middles[0], middles[1]);
    // By the sector: 1 where a channel is the highest, and 2 where it is the middle one.
    alignas(16) static constexpr std::uint8_t kRoles[3][16] = {
        {1, 2, 0, 0, 2, 1, 1}, {2, 1, 1, 2, 0, 0, 2}, {0, 0, 2, 1, 1, 2, 0}};
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      const VBytes role = hn::TableLookupBytes(hn::LoadDup128(d, kRoles[i]), sector);
      hn::StoreU(hn::IfThenElse(role == hn::Zero(d), low,
                                hn::IfThenElse(role == hn::Set(d, 1), high, middle)),
                 d, planes[i] + x);
    }
  }
}

HWY_INLINE void turn_hue(int turn, Planes planes, int count) {
  change_hsv<PillowHsv>(planes, count, [turn](HsvShorts own) HWY_ATTR {
    own.hue = hn::And(own.hue + shorts(turn), shorts(255));
    return own;
  });
}

// A grey stays one.
HWY_INLINE void shift_hsv(std::array<int, 3> shifts, Planes planes, int count) {
  change_hsv<OpenCvHsv>(planes, count, [shifts](HsvShorts own) HWY_ATTR {
    const VShorts hue = own.hue + shorts(shifts[0]);
    return HsvShorts{
        hue - hn::IfThenElseZero(hue > shorts(179), shorts(180)),
        hn::IfThenElseZero(own.saturation > shorts(0), clamped(own.saturation + shorts(shifts[1]))),
        clamped(own.value + shorts(shifts[2]))};
  });
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
