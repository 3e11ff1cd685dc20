#include "image/jpeg/entropy.h"

#include <algorithm>
#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/entropy.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "image/jpeg/reader-inl.h"
#include "image/jpeg/vector_reader-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::jpeg::HWY_NAMESPACE {
namespace {

HWY_INLINE void apply(const Step* steps, std::uint64_t index, std::uint64_t count,
                      std::uintptr_t& at, std::uint64_t& bits) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // The same as below. Compilers run out of registers, and spend half as many instructions again.
  std::uint64_t last = bits;
  __m128i known;
  asm volatile(
      "vpmovsxbw 4(%[steps],%[index],8), %[known]\n"
      "vmovq %[known], 1(%[at])\n"
      "shlx %[count], %[last], %[bits]\n"
      "neg %k[count]\n"
      "shrx %[count], %[last], %[last]\n"
      "add 2(%[steps],%[index],8), %w[last]\n"
      "movsbq 1(%[steps],%[index],8), %[count]\n"
      "add %[count], %[at]\n"
      "shr $25, %k[count]\n"
      "or %[count], %[at]\n"
      "mov %w[last], -1(%[at])"
      : [at] "+&r"(at), [bits] "=&r"(bits), [count] "+&r"(count), [last] "+&r"(last),
        [known] "=&x"(known)
      : [steps] "r"(steps), [index] "r"(index)
      : "cc", "memory");
#else
  const Step step = steps[index];
  const hn::Full64<std::int16_t> d;
  const auto known = hn::LoadU(hn::Rebind<std::int8_t, decltype(d)>(), steps[index].known.data());
  hn::StoreU(hn::PromoteTo(d, known), d, pointer_to<std::int16_t>(at + 1));
  const auto last = static_cast<std::int16_t>((bits >> (64 - count)) + step.offset);
  bits <<= count;
  at = (at + step.advance) | static_cast<std::uint32_t>(step.advance) >> 25;  // Or kLastByte.
  *pointer_to<std::int16_t>(at - 1) = last;
#endif
}

// Gives whether the reader may go on. Its `at` and its bits are kept apart, in registers.
HWY_INLINE bool take_step(const StepTables& tables, Reader& reader, std::uintptr_t& at,
                          std::uint64_t& bits) {
  const std::uint64_t selector = *pointer_to<const std::uint16_t>(at + reader.to_selector);
  const std::uint64_t index = selector + (bits >> selector % 64);
  if (const std::uint64_t count = tables.steps()[index].bits; HWY_LIKELY(count != 0)) {
    apply(tables.steps(), index, count, at, bits);
  } else {
    reader.at = at;
    reader.bit += trailing_zeros(bits);
    decode_symbol(tables, reader);
    at = reader.at;
    bits = bits_at(reader.bit);
  }
  return HWY_LIKELY(at < reader.limit);
}

// Steps in turn, until one of the readers is at its limit.
template <std::size_t... I>
HWY_NOINLINE void run(const StepTables& tables, Reader* readers, std::index_sequence<I...>) {
  std::array at{readers[I].at...};
  std::array bits{bits_at(readers[I].bit)...};
  const auto step_each = [&]() HWY_ATTR __attribute__((always_inline)) {
    return (take_step(tables, readers[I], at[I], bits[I]) && ...);
  };
  static_assert(3 * Step::kMostBits <= 57);
  while (step_each() && step_each() && step_each())
    ((bits[I] = bits_at(readers[I].bit += trailing_zeros(bits[I]))), ...);
  ((readers[I].at = at[I], readers[I].bit += trailing_zeros(bits[I])), ...);
}

template <int Most>
HWY_INLINE void run(const StepTables& tables, Reader* readers, int count) {
  if constexpr (Most > 1) {
    if (count < Most) return run<Most - 1>(tables, readers, count);
  }
  run(tables, readers, std::make_index_sequence<Most>());
}

}  // namespace

bool has_vector_reader() { return HWY_TARGET == HWY_AVX3_DL; }

void decode_stretches(const StepTables& tables, const std::uint8_t* data,
                      std::span<Stretch> stretches) {
  const std::uintptr_t first_bit = 8 * reinterpret_cast<std::uintptr_t>(data);
#if HWY_TARGET == HWY_AVX3_DL
  // With few left, a vector is slower than they are by themselves.
  if (tables.has_vector_codes() && stretches.size() > 2 * kScalarReaders)
    VectorReader(tables, data, stretches).run_while_more_than(kScalarReaders);
#endif
  std::array<Reader, kScalarReaders> readers;
  for (int count = 0;;) {
    while (count < kScalarReaders && take_stretch(tables, first_bit, stretches, readers[count]))
      ++count;
    if (count == 0) return;
    run<kScalarReaders>(tables, readers.data(), count);
    Reader& full = *std::find_if(readers.begin(), readers.begin() + count,
                                 [](const Reader& reader) { return reader.at >= reader.limit; });
    if (!prepare_again(tables, first_bit, full)) full = readers[--count];
  }
}

}  // namespace infeed::image::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image::jpeg {

HWY_EXPORT(has_vector_reader);
HWY_EXPORT(decode_stretches);

bool has_vector_reader() { return HWY_DYNAMIC_DISPATCH(has_vector_reader)(); }

void decode_stretches(const StepTables& tables, const std::uint8_t* data,
                      std::span<Stretch> stretches) {
  HWY_DYNAMIC_DISPATCH(decode_stretches)(tables, data, stretches);
}

}  // namespace infeed::image::jpeg
#endif
