#include "audio/kernels/polyphase.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "audio/kernels/polyphase.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "audio/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::audio::HWY_NAMESPACE {
namespace {

constexpr int kSums = 4;
constexpr int kParts = 8 / kLanes;

template <class Vector>
HWY_INLINE hn::Vec<D4> halves_added(const Vector* parts) {
  if constexpr (kParts == 2) {
    return parts[0] + parts[1];
  } else {
    return hn::LowerHalf(D4(), parts[0]) + hn::UpperHalf(D4(), parts[0]);
  }
}

// Each of four sums has eight partial ones, whatever the size of a vector.
HWY_INLINE void add_products(const float* const* weights, const float* const* inputs,
                             std::int64_t taps, float* out) {
  V sums[kSums][kParts];
  for (auto& parts : sums) {
    for (V& part : parts) part = hn::Zero(D());
  }
  for (std::int64_t tap = 0; tap < taps; tap += 8) {
    for (int i = 0; i < kSums * kParts; ++i) {
      const std::int64_t at = tap + i % kParts * kLanes;
      V& sum = sums[i / kParts][i % kParts];
      sum = sum + hn::Load(D(), weights[i / kParts] + at) * hn::LoadU(D(), inputs[i / kParts] + at);
    }
  }
  hn::Vec<D4> rows[kSums];
  for (int i = 0; i < kSums; ++i) rows[i] = halves_added(sums[i]);
  transpose(D4(), rows);
  hn::StoreU((rows[0] + rows[1]) + (rows[2] + rows[3]), D4(), out);
}

}  // namespace

void apply_filter(const PolyphaseFilter& filter, const float* inputs, std::int64_t fraction,
                  std::span<float> out) {
  const std::int64_t up = filter.up;
  const std::int64_t whole_step = filter.down / up;
  const std::int64_t fraction_step = filter.down % up;
  const bool is_exact = filter.phases == up;
  const int sums_each = is_exact ? 1 : 2;
  while (!out.empty()) {
    const float* weights[kSums];
    const float* starts[kSums];
    float shares[kSums];
    for (int i = 0; i < kSums; i += sums_each) {
      const std::int64_t phase = is_exact ? fraction : fraction * filter.phases / up;
      weights[i] = filter.weights.data() + phase * filter.taps;
      starts[i] = inputs;
      if (!is_exact) {
        weights[i + 1] = weights[i] + filter.taps;
        starts[i + 1] = inputs;
        shares[i] = static_cast<float>(fraction * filter.phases % up) / static_cast<float>(up);
      }
      fraction += fraction_step;
      inputs += whole_step + (fraction >= up ? 1 : 0);
      fraction -= fraction >= up ? up : 0;
    }
    float sums[kSums];
    add_products(weights, starts, filter.taps, sums);
    for (int i = 0; i < kSums && !out.empty(); i += sums_each, out = out.subspan(1))
      out[0] = is_exact ? sums[i] : sums[i] + shares[i] * (sums[i + 1] - sums[i]);
  }
}

}  // namespace infeed::audio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::audio {

HWY_EXPORT(apply_filter);

void apply_filter(const PolyphaseFilter& filter, const float* inputs, std::int64_t fraction,
                  std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(apply_filter)(filter, inputs, fraction, out);
}

}  // namespace infeed::audio
#endif
