#include "image/jpeg/progressive_scan.h"

#include <algorithm>
#include <bit>

// Nothing here is a vector, but each target brings its own shifts and bit counts.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/progressive_scan.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infeed::image::jpeg::HWY_NAMESPACE {
namespace {

// Each method adds to one block, and gives whether its data was valid.
class IntervalDecoder {
 public:
  HWY_INLINE IntervalDecoder(const Scan& scan, const std::uint8_t* data, std::int64_t bit)
      : data_(data), bit_(bit), first_(scan.first), last_(scan.last), shift_(scan.bit) {}

  HWY_INLINE std::int64_t bit() const { return static_cast<std::int64_t>(bit_); }

  HWY_INLINE bool start_dc(const HuffmanTable& codes, int& prediction, DenseBlock& block) {
    const std::uint64_t bits = peek();
    const auto [length, size] = codes.decode(bits);
    if (length == 0 || size > 15) return false;
    bit_ += length + size;
    prediction = static_cast<std::int16_t>(prediction + signed_value(bits << length, size));
    block.values[0] = static_cast<std::int16_t>(prediction * (1 << shift_));
    return true;
  }

  HWY_INLINE bool refine_dc(DenseBlock& block) {
    block.values[0] = static_cast<std::int16_t>(block.values[0] | take(1) << shift_);
    return true;
  }

  HWY_INLINE bool start_ac(const HuffmanTable& codes, DenseBlock& block, std::uint64_t& mask) {
    std::uint64_t added = 0;
    for (int position = first_; position <= last_ && blocks_to_end_ == 0; ++position) {
      const std::uint64_t bits = peek();
      const Code code = codes.decode(bits);
      const int size = code.size();
      bit_ += code.length + size;
      position += code.run();
      if (HWY_UNLIKELY(size == 0)) {
        if (!code.is_valid()) return false;
        if (!code.is_sixteen_zeros()) read_run_of_ends(code.run());
        continue;
      }
      if (HWY_UNLIKELY(position > last_ || size + shift_ > 14)) return false;
      block.values[position] =
          static_cast<std::int16_t>(signed_value(bits << code.length, size) * (1 << shift_));
      added |= std::uint64_t{1} << position;
    }
    mask |= added;
    blocks_to_end_ -= blocks_to_end_ > 0 ? 1 : 0;
    return true;
  }

  // Runs count only the values that are still zero. Each other value that is passed has a bit, and
  // those are gathered here and applied at the end, so that no loop goes over the positions.
  HWY_INLINE bool refine_ac(const HuffmanTable& codes, DenseBlock& block, std::uint64_t& mask) {
    const std::uint64_t band = ~std::uint64_t{0} >> (63 - last_) & ~std::uint64_t{0} << first_;
    const std::uint64_t known = mask & band;
    std::uint64_t ahead = band;
    std::uint64_t corrections = 0;
    while (ahead != 0 && blocks_to_end_ == 0) {
      const std::uint64_t bits = peek();
      const Code code = codes.decode(bits);
      const int size = code.size();
      bit_ += code.length + size;
      if (HWY_UNLIKELY(size != 1)) {
        if (!code.is_valid() || size > 1) return false;
        if (!code.is_sixteen_zeros()) {
          read_run_of_ends(code.run());
          break;
        }
      }
      const std::uint64_t target = set_bit_after(ahead & ~known, code.run());
      if (HWY_UNLIKELY(target == 0)) return false;
      append_bits(std::popcount(known & ahead & (target - 1)), corrections);
      ahead &= -target - target;
      const int sign = static_cast<int>(bits << code.length >> 63) * 2 - 1;
      block.values[std::countr_zero(target)] = static_cast<std::int16_t>(sign * (size << shift_));
      mask |= target * size;
    }
    append_bits(std::popcount(known & ahead), corrections);
    blocks_to_end_ -= blocks_to_end_ > 0 ? 1 : 0;

    corrections <<= -std::popcount(known) & 63;
    for (std::uint64_t rest = known; rest != 0; rest &= rest - 1, corrections <<= 1) {
      std::int16_t& value = block.values[std::countr_zero(rest)];
      const auto step = static_cast<int>(corrections >> 63 << shift_);
      value = static_cast<std::int16_t>(value + (value >> 15 | 1) * step);
    }
    return true;
  }

 private:
  // The lowest set bit but for `skipped` of them, or zero.
  static HWY_INLINE std::uint64_t set_bit_after(std::uint64_t bits, int skipped) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3  // Some processors with only AVX2 are slow at this.
    return _pdep_u64(std::uint64_t{1} << skipped, bits);
#else
    for (int i = 0; i < 3; ++i) bits &= bits - (i < skipped ? 1 : 0);
    for (int i = 3; i < skipped; ++i) bits &= bits - 1;
    return bits & -bits;
#endif
  }

  HWY_INLINE std::uint64_t peek() const { return peek_bits(data_, bit_); }

  HWY_INLINE std::uint64_t take(int count) {
    const std::uint64_t bits = top_bits(peek(), count);
    bit_ += count;
    return bits;
  }

  HWY_INLINE void append_bits(int count, std::uint64_t& to) {
    if (HWY_UNLIKELY(count > 56)) {
      to = to << 32 | take(32);
      count -= 32;
    }
    to = to << count | take(count);
  }

  HWY_INLINE void read_run_of_ends(int size) {
    blocks_to_end_ = (1 << size) + static_cast<int>(take(size));
  }

  const std::uint8_t* data_;
  std::uint64_t bit_;
  int first_;
  int last_;
  int shift_;
  int blocks_to_end_ = 0;  // That have no more new values in this scan.
};

// Calls `decode(decoder, predictions, row, column)` for each MCU.
template <class Decode>
HWY_INLINE bool for_each_mcu(const Parser& parser, const ScanData& data, int rows, Decode decode) {
  const auto [height, width] = parser.mcus();
  int row = 0;
  int column = 0;
  for (const Interval& interval : data.intervals()) {
    IntervalDecoder decoder(parser.scan(), data.bytes().data(), interval.first_bit);
    std::array<int, 3> predictions{};
    for (int left = parser.mcus_per_interval(); left > 0 && row < height; --left) {
      if (row >= rows) return true;
      if (!decode(decoder, predictions, row, column) || decoder.bit() > interval.end_bit)
        return false;
      if (++column < width) continue;
      column = 0;
      ++row;
    }
    if (interval.end_bit - decoder.bit() >= 8) return false;
  }
  return row >= std::min(rows, height);
}

}  // namespace

bool decode_progressive_scan(const Parser& parser, const ScanData& data,
                             const std::array<ProgressivePlane, 3>& planes, int rows) {
  const Scan& scan = parser.scan();
  const bool refines = scan.bit_before != 0;
  if (scan.first > 0) {
    const auto decode_ac = [plane = planes[0], refines](IntervalDecoder& decoder,
                                                        auto& /*predictions*/, int row,
                                                        int column) HWY_ATTR {
      const std::ptrdiff_t at = row * plane.stride + column;
      return refines ? decoder.refine_ac(*plane.codes, plane.blocks[at], plane.masks[at])
                     : decoder.start_ac(*plane.codes, plane.blocks[at], plane.masks[at]);
    };
    return for_each_mcu(parser, data, rows, decode_ac);
  }
  std::array<Size, 3> sizes{};
  for (int i = 0; i < scan.component_count; ++i) sizes[i] = parser.blocks_per_mcu(i);
  const auto decode_dc = [&](IntervalDecoder& decoder, auto& predictions, int row,
                             int column) HWY_ATTR {
    bool is_valid = true;
    for (int i = 0; i < scan.component_count; ++i) {
      const auto [height, width] = sizes[i];
      for (int y = row * height; y < (row + 1) * height; ++y) {
        for (int x = column * width; x < (column + 1) * width; ++x) {
          DenseBlock& block = planes[i].blocks[y * planes[i].stride + x];
          is_valid &= refines ? decoder.refine_dc(block)
                              : decoder.start_dc(*planes[i].codes, predictions[i], block);
        }
      }
    }
    return is_valid;
  };
  return for_each_mcu(parser, data, rows, decode_dc);
}

}  // namespace infeed::image::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image::jpeg {

HWY_EXPORT(decode_progressive_scan);

bool decode_progressive_scan(const Parser& parser, const ScanData& data,
                             const std::array<ProgressivePlane, 3>& planes, int rows) {
  return HWY_DYNAMIC_DISPATCH(decode_progressive_scan)(parser, data, planes, rows);
}

}  // namespace infeed::image::jpeg
#endif
