// Vectors of levels, whose even and odd bytes are worked on apart in 16 bits. That takes no
// shuffle, and so is the same for vectors of any size.

#if defined(INFEED_IMAGE_KERNELS_LEVELS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFEED_IMAGE_KERNELS_LEVELS_INL_H_
#undef INFEED_IMAGE_KERNELS_LEVELS_INL_H_
#else
#define INFEED_IMAGE_KERNELS_LEVELS_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

#include "image/canvas.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using DBytes = hn::CappedTag<std::uint8_t, 2 * kRowAlignment>;
using DShorts = hn::Repartition<std::int16_t, DBytes>;
using DWords = hn::Repartition<std::uint16_t, DBytes>;
using VBytes = hn::Vec<DBytes>;
using VShorts = hn::Vec<DShorts>;
using VWords = hn::Vec<DWords>;

inline constexpr int kBytes = hn::MaxLanes(DBytes());

// The same run of each plane.
using Planes = std::array<std::uint8_t*, 3>;

HWY_INLINE VShorts shorts(int value) {
  return hn::Set(DShorts(), static_cast<std::int16_t>(value));
}
HWY_INLINE VWords words(int value) { return hn::Set(DWords(), static_cast<std::uint16_t>(value)); }
HWY_INLINE VWords as_words(VShorts v) { return hn::BitCast(DWords(), v); }
HWY_INLINE VShorts as_shorts(VWords v) { return hn::BitCast(DShorts(), v); }

// The even bytes for 0, and the odd ones for 1.
HWY_INLINE VShorts half_of(VBytes bytes, int half) {
  const VWords both = hn::BitCast(DWords(), bytes);
  return as_shorts(half == 0 ? hn::And(both, words(255)) : hn::ShiftRight<8>(both));
}

// Of halves from 0 to 255.
HWY_INLINE VBytes joined(VShorts even, VShorts odd) {
  return hn::BitCast(DBytes(), hn::Or(even, hn::ShiftLeft<8>(odd)));
}

HWY_INLINE VShorts clamped(VShorts v) { return hn::Min(hn::Max(v, shorts(0)), shorts(255)); }

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
