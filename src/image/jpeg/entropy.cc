#include "image/jpeg/entropy.h"

#include <algorithm>
#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/entropy.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infeed::image::jpeg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::uintptr_t kLastByte = sizeof(DenseBlock) - 1;

template <class T>
HWY_INLINE T* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Decodes a stretch. It works on addresses, since an x86 has registers for little else.
struct Reader {
  std::uintptr_t at;           // The high byte of the last coefficient that was written.
  std::uintptr_t limit;        // Where `at` is once the blocks that are ready for it are full.
  std::uintptr_t to_selector;  // From `at`.
  std::uintptr_t bit;          // Eight times an address, plus the bits of that byte that are used.
  Stretch* stretch;
};

// The next bits, and a last one whose position tells how many have been shifted out since.
HWY_INLINE std::uint64_t bits_at(std::uintptr_t bit) {
  return __builtin_bswap64(load<std::uint64_t>(pointer_to<std::uint8_t>(bit / 8))) << bit % 8 | 1;
}

HWY_INLINE std::size_t trailing_zeros(std::uint64_t bits) {
  return hwy::Num0BitsBelowLS1Bit_Nonzero64(bits);
}

// For what no step covers: long codes, wide values, runs of 16 zeros, and errors.
HWY_NOINLINE void decode_symbol(const StepTables& tables, Reader& reader) {
  const std::uintptr_t next = reader.at + 1;
  auto& values = pointer_to<DenseBlock>(next & ~kLastByte)->values;
  const auto position = static_cast<int>(next & kLastByte) / 2;
  const auto* selector = pointer_to<const std::uint16_t>(reader.at + reader.to_selector);
  const int block =
      static_cast<int>(selector - tables.selectors()) / kBlockArea % tables.blocks_per_mcu();
  const bool is_dc = position == 0;

  const std::uint64_t bits = bits_at(reader.bit);
  const auto [length, symbol] =
      (is_dc ? tables.dc_codes(block) : tables.ac_codes(block)).decode(bits);
  const int size = is_dc ? symbol : symbol & 15;
  const int target = is_dc ? 0 : position + symbol / 16;
  reader.at = next | kLastByte;
  if (length == 0 || (is_dc && size > kWidestDc) || (size != 0 && target >= kBlockArea)) {
    values[0] = 0;
    ++reader.bit;
    return;
  }
  reader.bit += length + size;
  if (!is_dc && size == 0 && (symbol != 0xF0 || target >= kBlockArea)) return;
  const auto magnitude = static_cast<int>(bits << length >> 1 >> (63 - size));
  values[target] = static_cast<std::int16_t>(extend(magnitude, size) + (is_dc ? kDcBias : 0));
  reader.at = reinterpret_cast<std::uintptr_t>(&values[target]) + 1;
}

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

// Makes the next few blocks of the reader's stretch ready, unless that has ended.
HWY_INLINE bool prepare(const StepTables& tables, std::uintptr_t first_bit, Reader& reader) {
  Stretch& stretch = *reader.stretch;
  const int blocks = tables.blocks_per_mcu();
  const auto block = static_cast<int>(stretch.coefficient / kBlockArea);
  const int mcu = block / blocks;
  const auto into_mcu = stretch.coefficient - std::int64_t{mcu} * blocks * kBlockArea;
  if (into_mcu == 0) stretch.passed.push_back({stretch.bit, mcu});
  if (mcu >= stretch.end_mcu || stretch.bit >= stretch.end_bit) return false;

  const int end_mcu = std::min(stretch.end_mcu, mcu + StepTables::kMostBlocksAtOnce / blocks);
  DenseBlock* const end = stretch.blocks + std::ptrdiff_t{end_mcu} * blocks;
  const hn::ScalableTag<std::int16_t> d;
  for (DenseBlock* next = stretch.blocks + divide_up(stretch.coefficient, kBlockArea); next <= end;
       ++next) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kBlockArea; i += hn::MaxLanes(d))
      hn::Store(hn::Zero(d), d, &next->values[i]);
  }
  reader.at = reinterpret_cast<std::uintptr_t>(stretch.blocks) + 2 * stretch.coefficient - 1;
  reader.limit = reinterpret_cast<std::uintptr_t>(end) - 1;
  reader.to_selector = reinterpret_cast<std::uintptr_t>(tables.selectors() + into_mcu) - reader.at;
  reader.bit = first_bit + stretch.bit;
  return true;
}

}  // namespace

void decode_stretches(const StepTables& tables, const std::uint8_t* data,
                      std::span<Stretch> stretches) {
  const std::uintptr_t first_bit = 8 * reinterpret_cast<std::uintptr_t>(data);
  std::array<Reader, kStretchesAtOnce> readers;
  int count = 0;
  for (auto waiting = stretches.begin();;) {
    for (; count < kStretchesAtOnce && waiting != stretches.end(); ++waiting) {
      readers[count].stretch = &*waiting;
      if (prepare(tables, first_bit, readers[count])) ++count;
    }
    if (count == 0) return;
    run<kStretchesAtOnce>(tables, readers.data(), count);

    Reader& full = *std::find_if(readers.begin(), readers.begin() + count,
                                 [](const Reader& reader) { return reader.at >= reader.limit; });
    const auto start = reinterpret_cast<std::uintptr_t>(full.stretch->blocks);
    full.stretch->coefficient = static_cast<std::int64_t>(full.at + 1 - start) / 2;
    full.stretch->bit = static_cast<std::int64_t>(full.bit - first_bit);
    if (!prepare(tables, first_bit, full)) full = readers[--count];
  }
}

}  // namespace infeed::image::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image::jpeg {

HWY_EXPORT(decode_stretches);

void decode_stretches(const StepTables& tables, const std::uint8_t* data,
                      std::span<Stretch> stretches) {
  HWY_DYNAMIC_DISPATCH(decode_stretches)(tables, data, stretches);
}

}  // namespace infeed::image::jpeg
#endif
