// The compiler makes vectors of these loops, for each instruction set.

#include "field/item_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/item_kernels.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infeed::HWY_NAMESPACE {
namespace {

template <class Out, class ValueAt>
HWY_INLINE void write_as(std::size_t count, Out* HWY_RESTRICT out, ValueAt value_at) {
  for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<Out>(value_at(i));
}

template <class ValueAt>
HWY_INLINE void write_all(std::size_t count, std::size_t size, std::byte* out, ValueAt value_at) {
  size == 8   ? write_as(count, reinterpret_cast<std::int64_t*>(out), value_at)
  : size == 4 ? write_as(count, reinterpret_cast<std::int32_t*>(out), value_at)
              : write_as(count, reinterpret_cast<std::uint16_t*>(out), value_at);
}

}  // namespace

void write_ids(std::span<const Item> items, std::size_t size, std::byte* out) {
  write_all(items.size(), size, out,
            [from = items.data()](std::size_t i) HWY_ATTR { return from[i] & kIdOfItem; });
}

void write_labels(std::span<const Item> items, std::size_t size, std::byte* out) {
  write_all(items.size(), size, out, [from = items.data()](std::size_t i) HWY_ATTR {
    const auto id = static_cast<std::int32_t>(from[i] & ~kContinuesWord);
    return id < 0 ? kIgnoredLabel : id;
  });
}

void write_sequence(std::int32_t first, std::int32_t step, std::size_t count, std::size_t size,
                    std::byte* out) {
  write_all(count, size, out,
            [=](std::size_t i) HWY_ATTR { return first + step * static_cast<std::int32_t>(i); });
}

}  // namespace infeed::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed {

HWY_EXPORT(write_ids);
HWY_EXPORT(write_labels);
HWY_EXPORT(write_sequence);

void write_ids(std::span<const Item> items, std::size_t size, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(write_ids)(items, size, out);
}

void write_labels(std::span<const Item> items, std::size_t size, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(write_labels)(items, size, out);
}

void write_sequence(std::int32_t first, std::int32_t step, std::size_t count, std::size_t size,
                    std::byte* out) {
  HWY_DYNAMIC_DISPATCH(write_sequence)(first, step, count, size, out);
}

}  // namespace infeed
#endif
