// Vectors of four or eight floats. Every kernel multiplies and adds in a fixed order, and never in
// one instruction, so that all instruction sets round alike.

#if defined(INFEED_AUDIO_KERNELS_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFEED_AUDIO_KERNELS_VECTORS_INL_H_
#undef INFEED_AUDIO_KERNELS_VECTORS_INL_H_
#else
#define INFEED_AUDIO_KERNELS_VECTORS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace infeed::audio::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using D = hn::CappedTag<float, 8>;
using V = hn::Vec<D>;
using D4 = hn::Full128<float>;
inline constexpr std::ptrdiff_t kLanes = hn::MaxLanes(D());

HWY_INLINE V splat(float value) { return hn::Set(D(), value); }

// Of four vectors, within each of their 128-bit parts.
template <class Tag>
HWY_INLINE void transpose(Tag floats, hn::Vec<Tag>* rows) {
  const hn::Repartition<std::uint64_t, Tag> pairs;
  const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(floats, rows[0], rows[1]));
  const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(floats, rows[2], rows[3]));
  const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(floats, rows[0], rows[1]));
  const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(floats, rows[2], rows[3]));
  rows[0] = hn::BitCast(floats, hn::InterleaveLower(pairs, low01, low23));
  rows[1] = hn::BitCast(floats, hn::InterleaveUpper(pairs, low01, low23));
  rows[2] = hn::BitCast(floats, hn::InterleaveLower(pairs, high01, high23));
  rows[3] = hn::BitCast(floats, hn::InterleaveUpper(pairs, high01, high23));
}

}  // namespace infeed::audio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
