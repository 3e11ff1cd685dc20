#include "image/jpeg/row_writer.h"

#include <algorithm>
#include <bit>

#include "image/kernels/shuffle_tables.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/row_writer.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infeed::image::jpeg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using D8 = hn::ScalableTag<std::int8_t>;
using D16 = hn::Repartition<std::int16_t, D8>;
using V8 = hn::Vec<D8>;

constexpr int kLanes = hn::MaxLanes(D8());

HWY_INLINE V8 saturated(const std::int16_t* values) {
  const auto low = hn::Load(D16(), values);
  const auto high = hn::Load(D16(), values + kLanes / 2);
  // Highway 1.0 narrows only one vector at a time.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return {_mm512_maskz_permutexvar_epi64(0xFF, _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                         _mm512_packs_epi16(low.raw, high.raw))};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  return {_mm256_permute4x64_epi64(_mm256_packs_epi16(low.raw, high.raw), 0xD8)};
#else
  const hn::Half<D8> half;
  return hn::Combine(D8(), hn::DemoteTo(half, high), hn::DemoteTo(half, low));
#endif
}

HWY_INLINE std::uint64_t bits_of(hn::Mask<D8> mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(D8(), mask, reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

// The inverse of kNibbleValues, for each pair of values.
HWY_INLINE void store_nibbles(V8 values, std::uint8_t* out) {
  const D8 d;
  const V8 codes = hn::And(values + hn::VecFromMask(d, values > hn::Zero(d)), hn::Set(d, 15));
  const auto pairs = hn::BitCast(hn::RebindToUnsigned<D16>(), codes);
  const hn::Rebind<std::uint8_t, D16> half;
  hn::StoreU(hn::TruncateTo(half, hn::Or(pairs, hn::ShiftRight<4>(pairs))), half, out);
}

// A block's coefficients in bytes, with a bit for each position in the masks.
struct Narrowed {
  HWY_INLINE explicit Narrowed(const DenseBlock& block)
      : dc(static_cast<std::int16_t>(block.values[0] * (1 << kDcShift))) {
    const D8 d;
#pragma GCC unroll 4
    for (int at = 0; at < kBlockArea; at += kLanes) {
      const V8 part = parts[at / kLanes] = saturated(&block.values[at]);
      const V8 size = hn::Abs(hn::Max(part, hn::Set(d, -127)));
      present |= bits_of(size > hn::Zero(d)) << at;
      large |= bits_of(size > hn::Set(d, 8)) << at;
      wide |= bits_of(size == hn::Set(d, 127)) << at;
    }
    present &= ~1ULL;
    large &= ~1ULL;
    wide = (wide & ~1ULL) | (dc >> kDcShift != block.values[0] ? 1 : 0);
  }

  // Leaves out the zeros.
  HWY_INLINE void write(unsigned pairs, std::uint8_t* out) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    const V8 values{_mm512_mask_compress_epi8(parts[0].raw, present, parts[0].raw)};
    store_nibbles(values, out + pairs);
    _mm512_mask_storeu_epi8(out, _bzhi_u64(~0ULL, 2ULL * pairs), values.raw);
#else
    HWY_ALIGN std::uint8_t all[kBlockArea];
    for (int at = 0; at < kBlockArea; at += kLanes)
      hn::Store(parts[at / kLanes], D8(), reinterpret_cast<std::int8_t*>(all) + at);
    const hn::Full64<std::uint8_t> d;
    std::uint8_t* next = out;
#pragma GCC unroll 8
    for (int at = 0; at < kBlockArea; at += 8) {
      const auto mask = static_cast<std::uint8_t>(present >> at);
      const auto control = hn::Load(d, kGatherControls[mask].data());
      hn::StoreU(hn::TableLookupBytes(hn::Load(d, all + at), control), d, next);
      next += std::popcount<unsigned>(mask);
    }
    out += 2 * std::size_t{pairs};
    for (int at = 0; out + at < next; at += kLanes)
      store_nibbles(hn::LoadU(D8(), reinterpret_cast<const std::int8_t*>(out + at)), out + at / 2);
#endif
  }

  std::array<V8, kBlockArea / kLanes> parts;
  std::int16_t dc;  // As the head has it.
  std::uint64_t present = 0;
  std::uint64_t large = 0;  // For four bits.
  std::uint64_t wide = 0;   // For a byte, or at its very ends.
};

HWY_INLINE std::uint8_t* write_patches(const DenseBlock& block, std::uint64_t positions,
                                       std::uint8_t* out) {
  *out++ = static_cast<std::uint8_t>(std::popcount(positions));
  for (; positions != 0; positions &= positions - 1, out += kPatchBytes) {
    *out = kZigzagPositions[std::countr_zero(positions)];
    store(block.values[std::countr_zero(positions)], out + 1);
  }
  return out;
}

HWY_INLINE std::uint8_t* pack(const DenseBlock& block, std::uint8_t* out) {
  const Narrowed narrow(block);
  const unsigned last_large = 63 - std::countl_zero(narrow.large | 1);
  const unsigned pairs = (std::popcount(narrow.present << (63 - last_large)) + 1U) / 2;
  const unsigned has_bytes = (narrow.large | narrow.wide) != 0 ? 1 : 0;
  const unsigned last_mask_byte = (63U - std::countl_zero(narrow.present >> 1 | 1)) / 8;

  store(static_cast<std::int16_t>(narrow.dc | has_bytes * kHasBytes | last_mask_byte), out);
  store(narrow.present >> 1, out + 2);
  std::uint8_t* const split = out + 3 + last_mask_byte;
  *split = static_cast<std::uint8_t>(pairs);
  narrow.write(pairs, split + has_bytes);
  out = split + has_bytes + pairs + (std::popcount(narrow.present) + 1U) / 2;
  if (HWY_LIKELY(narrow.wide == 0)) return out;
  *split |= kIsWide;
  return write_patches(block, narrow.wide, out);
}

HWY_INLINE std::uint8_t* pack_quickly(const DenseBlock& block, std::uint8_t* out) {
  constexpr int kSplit = 10;  // Where the DC's byte falls, which the split then replaces.
  const Narrowed narrow(block);
  store(static_cast<std::int16_t>(narrow.dc | kHasBytes | 7), out);
  store(~std::uint64_t{0} >> 1, out + 2);
  for (int at = 0; at < kBlockArea; at += kLanes)
    hn::StoreU(narrow.parts[at / kLanes], D8(), reinterpret_cast<std::int8_t*>(out) + kSplit + at);
  out[kSplit] = kBlockArea / 2;
  if (HWY_LIKELY(narrow.wide == 0)) return out + kSplit + 1 + kBlockArea;
  out[kSplit] |= kIsWide;
  return write_patches(block, narrow.wide, out + kSplit + 1 + kBlockArea);
}

template <Packing How>
HWY_INLINE std::uint8_t* pack_each(const BlockRuns& runs, unsigned column,
                                   std::uint16_t* group_sizes, std::uint8_t* out) {
  const auto [first, count, length, stride] = runs;
  const DenseBlock* block = first;
  int left_in_run = length;
  for (const unsigned end = column + count * length; column < end;) {
    const std::uint8_t* const start = out;
    const unsigned group = column / kBlocksPerGroup;
    for (const unsigned stop = std::min(end, (group + 1) * kBlocksPerGroup); column < stop;
         ++column) {
      out = How == Packing::kTight ? pack(*block, out) : pack_quickly(*block, out);
      ++block;
      if (--left_in_run == 0 && column + 1 < end) {
        block += stride - length;
        left_in_run = length;
      }
    }
    group_sizes[group] += out - start;
  }
  return out;
}

}  // namespace

std::uint8_t* pack_runs(const BlockRuns& runs, Packing packing, unsigned column,
                        std::uint16_t* group_sizes, std::uint8_t* out) {
  return packing == Packing::kTight ? pack_each<Packing::kTight>(runs, column, group_sizes, out)
                                    : pack_each<Packing::kQuick>(runs, column, group_sizes, out);
}

}  // namespace infeed::image::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image::jpeg {

HWY_EXPORT(pack_runs);

void RowWriter::reserve(int blocks) {
  bytes_.reset(static_cast<std::size_t>(blocks) * kLargestBlockBytes + kCoefficientPadding);
  group_sizes_.resize(divide_up(blocks, kBlocksPerGroup));
}

void RowWriter::start(int column) {
  column_ = column;
  std::ranges::fill(group_sizes_, 0);
  const int skipped = column % kBlocksPerGroup * kEmptyBlockBytes;
  group_sizes_[column / kBlocksPerGroup] = static_cast<std::uint16_t>(skipped);
  end_ = std::fill_n(bytes_.data(), skipped, 0);
}

void RowWriter::append(const BlockRuns& runs, Packing packing) {
  end_ = HWY_DYNAMIC_DISPATCH(pack_runs)(runs, packing, column_, group_sizes_.data(), end_);
  column_ += runs.count * runs.length;
}

}  // namespace infeed::image::jpeg
#endif
