// Picks the copy of a kernel that is unrolled for a count which is known only at run time.

#if defined(INFEED_IMAGE_KERNELS_WITH_CONSTANT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFEED_IMAGE_KERNELS_WITH_CONSTANT_INL_H_
#undef INFEED_IMAGE_KERNELS_WITH_CONSTANT_INL_H_
#else
#define INFEED_IMAGE_KERNELS_WITH_CONSTANT_INL_H_
#endif

#include <hwy/highway.h>

#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {

// Calls `run` with `count`, clamped to the range from 1 to `Most`, as a constant.
template <int Most, class Run>
HWY_INLINE void with_constant(int count, const Run& run) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, run);
  }
  run(std::integral_constant<int, Most>());
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
