// What the kernels that decode stretches have in common.

#if defined(INFEED_IMAGE_JPEG_READER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFEED_IMAGE_JPEG_READER_INL_H_
#undef INFEED_IMAGE_JPEG_READER_INL_H_
#else
#define INFEED_IMAGE_JPEG_READER_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "image/jpeg/entropy.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::jpeg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr std::uintptr_t kLastByte = sizeof(DenseBlock) - 1;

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
  return peek_bits(pointer_to<std::uint8_t>(bit / 8), bit % 8) | 1;
}

HWY_INLINE std::size_t trailing_zeros(std::uint64_t bits) {
  return hwy::Num0BitsBelowLS1Bit_Nonzero64(bits);
}

// For what no step covers: long codes, wide values, runs of 16 zeros, and errors.
HWY_NOINLINE inline void decode_symbol(const StepTables& tables, Reader& reader) {
  const std::uintptr_t next = reader.at + 1;
  auto& values = pointer_to<DenseBlock>(next & ~kLastByte)->values;
  const auto position = static_cast<int>(next & kLastByte) / 2;
  const auto* selector = pointer_to<const std::uint16_t>(reader.at + reader.to_selector);
  const int block =
      static_cast<int>(selector - tables.selectors()) / kBlockArea % tables.blocks_per_mcu();
  const bool is_dc = position == 0;

  const std::uint64_t bits = bits_at(reader.bit);
  const Code code = (is_dc ? tables.dc_codes(block) : tables.ac_codes(block)).decode(bits);
  const int size = code.size(is_dc);
  const int target = is_dc ? 0 : position + code.run();
  reader.at = next | kLastByte;
  if (!code.is_valid() || (is_dc && size > kWidestDc)) {
    values[0] = 0;
    ++reader.bit;
    return;
  }
  reader.bit += code.length + size;
  if (!is_dc && size == 0 && (!code.is_sixteen_zeros() || target >= kBlockArea)) return;
  reader.at = (next & ~kLastByte) + 2 * static_cast<std::uintptr_t>(target) + 1;
  // A run past the block goes on in the next, as it does in a step, which thus has no DC.
  if (target >= kBlockArea) return;
  values[target] =
      static_cast<std::int16_t>(signed_value(bits << code.length, size) + (is_dc ? kDcBias : 0));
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

HWY_INLINE void tell_stretch(std::uintptr_t first_bit, const Reader& reader) {
  const auto start = reinterpret_cast<std::uintptr_t>(reader.stretch->blocks);
  reader.stretch->coefficient = static_cast<std::int64_t>(reader.at + 1 - start) / 2;
  reader.stretch->bit = static_cast<std::int64_t>(reader.bit - first_bit);
}

HWY_INLINE bool prepare_again(const StepTables& tables, std::uintptr_t first_bit, Reader& reader) {
  tell_stretch(first_bit, reader);
  return prepare(tables, first_bit, reader);
}

// Gives the reader the first of the stretches that has not ended.
HWY_INLINE bool take_stretch(const StepTables& tables, std::uintptr_t first_bit,
                             std::span<Stretch>& waiting, Reader& reader) {
  while (!waiting.empty()) {
    reader.stretch = waiting.data();
    waiting = waiting.subspan(1);
    if (prepare(tables, first_bit, reader)) return true;
  }
  return false;
}

}  // namespace infeed::image::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
