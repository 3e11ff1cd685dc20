// Vectors of float32, to and from the types that pixels are kept in. Every kernel multiplies and
// adds in a fixed order, and never in one instruction, so that all instruction sets round alike.

#if defined(INFEED_IMAGE_KERNELS_FLOATS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFEED_IMAGE_KERNELS_FLOATS_INL_H_
#undef INFEED_IMAGE_KERNELS_FLOATS_INL_H_
#else
#define INFEED_IMAGE_KERNELS_FLOATS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

#include "infeed/tensor.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using DF = hn::ScalableTag<float>;
using DU = hn::RebindToUnsigned<DF>;
using DI = hn::RebindToSigned<DF>;
using VF = hn::Vec<DF>;
using VI = hn::Vec<DI>;

inline constexpr int kFloats = hn::MaxLanes(DF());

// Each leaves its result, rounded to nearest even, in the upper half of the 32 bits.
HWY_INLINE hn::Vec<DU> to_bfloat16(VF value) {
  const auto bits = hn::BitCast(DU(), value);
  return bits + hn::Set(DU(), 0x7FFF) + hn::And(hn::ShiftRight<16>(bits), hn::Set(DU(), 1));
}

// The format's builder has checked that no value overflows.
HWY_INLINE hn::Vec<DU> to_float16(VF value) {
  const DU du;
  const auto magnitude = hn::Abs(value);
  const auto bits = hn::BitCast(du, magnitude);
  constexpr std::uint32_t kRebias = (127 - 15) << 23;
  const auto odd = hn::And(hn::ShiftRight<13>(bits), hn::Set(du, 1));
  const auto normal = hn::ShiftRight<13>(bits + hn::Set(du, 0xFFF - kRebias) + odd);
  // Adding a half lets the float unit round to the spacing of subnormals.
  const auto half = hn::Set(DF(), 0.5F);
  const auto subnormal = hn::BitCast(du, magnitude + half) - hn::BitCast(du, half);
  const auto tiny = hn::RebindMask(du, magnitude < hn::Set(DF(), 0x1p-14F));
  return hn::Or(hn::ShiftLeft<16>(hn::IfThenElse(tiny, subnormal, normal)),
                hn::Xor(hn::BitCast(du, value), bits));
}

HWY_INLINE VF splat(float value) { return hn::Set(DF(), value); }
HWY_INLINE VF truncated(VF value) { return hn::ConvertTo(DF(), hn::ConvertTo(DI(), value)); }

HWY_INLINE VF load_levels(const std::uint8_t* from) {
  return hn::ConvertTo(DF(), hn::PromoteTo(DI(), hn::LoadU(hn::Rebind<std::uint8_t, DF>(), from)));
}

// Cuts the fraction off, as Pillow does, and clamps to 0..255.
HWY_INLINE void store_levels(VF levels, std::uint8_t* to) {
  const hn::Rebind<std::uint8_t, DF> d;
  hn::StoreU(hn::DemoteTo(d, hn::ConvertTo(DI(), hn::Min(levels, splat(255)))), d, to);
}

HWY_INLINE VF blend(VF from, VF to, VF share) { return from + share * (to - from); }

template <DType Type>
using Stored =
    std::conditional_t<Type == DType::kFloat32, float,
                       std::conditional_t<Type == DType::kUint8, std::uint8_t, std::uint16_t>>;

template <DType Type>
HWY_INLINE VF load_one(const Stored<Type>* from) {
  if constexpr (Type == DType::kUint8) {
    return load_levels(from);
  } else if constexpr (Type == DType::kFloat32) {
    return hn::LoadU(DF(), from);
  } else {
    using Half = std::conditional_t<Type == DType::kFloat16, hwy::float16_t, hwy::bfloat16_t>;
    return hn::PromoteTo(DF(),
                         hn::LoadU(hn::Rebind<Half, DF>(), reinterpret_cast<const Half*>(from)));
  }
}

// Rounds to nearest. To bypass the cache, `out` must be aligned to a vector.
template <DType Type>
HWY_INLINE void store_two(VF low, VF high, Stored<Type>* HWY_RESTRICT out,
                          bool bypasses_cache = false) {
  const auto put = [&](auto vector, auto d, int at) HWY_ATTR {
    bypasses_cache ? hn::Stream(vector, d, out + at) : hn::StoreU(vector, d, out + at);
  };
  if constexpr (Type == DType::kUint8) {
    store_levels(low + splat(0.5F), out);
    store_levels(high + splat(0.5F), out + kFloats);
  } else if constexpr (Type == DType::kFloat32) {
    put(low, DF(), 0);
    put(high, DF(), kFloats);
  } else {
    const hn::Repartition<std::uint16_t, DF> d;
    constexpr auto kNarrow = Type == DType::kBfloat16 ? to_bfloat16 : to_float16;
    put(hn::ConcatOdd(d, hn::BitCast(d, kNarrow(high)), hn::BitCast(d, kNarrow(low))), d, 0);
  }
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
