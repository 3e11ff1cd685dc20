#include "image/jpeg/entropy.h"

#include <bit>
#include <cstring>

// Nothing here is a vector, but each target brings its own shifts and bit counts.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/entropy.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infeed::image::jpeg::HWY_NAMESPACE {
namespace {

constexpr int kAcCount = kBlockArea - 1;
constexpr int kBitsPerRefill = 56;
constexpr int kStepsPerRefill = kBitsPerRefill / AcTable::kMostBitsPerStep;

// Holds the next bits at the top of a register, and refills without a branch.
class BitReader {
 public:
  HWY_INLINE explicit BitReader(const BitStream& stream)
      : next_(stream.data + stream.position / 8) {
    refill();
    skip(stream.position % 8);
  }

  HWY_INLINE void refill() {
    bits_ |= __builtin_bswap64(load<std::uint64_t>(next_)) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= kBitsPerRefill;
  }

  HWY_INLINE std::uint64_t bits() const { return bits_; }

  HWY_INLINE void skip(unsigned count) {
    bits_ <<= count;
    count_ -= count;
  }

  HWY_INLINE int take_magnitude(int size) {
    const auto magnitude = static_cast<int>(bits_ >> 1 >> (63 - size));
    const int negative_mask = ~static_cast<int>(static_cast<std::int64_t>(bits_) >> 63);
    skip(size);
    return magnitude - (((1 << size) - 1) & negative_mask);
  }

  HWY_INLINE std::int64_t position_in(const BitStream& stream) const {
    return (next_ - stream.data) * 8 - count_;
  }

 private:
  const std::uint8_t* next_;
  std::uint64_t bits_ = 0;
  unsigned count_ = 0;
};

// The AC coefficients of one block, as far as they have been read.
struct AcProgress {
  unsigned positions = 0;
  std::uint64_t mask = 0;
  std::int8_t* next_value;

  HWY_INLINE void apply(const AcStep& step, BitReader& reader) {
    const unsigned bits = step.bits;
    const unsigned last_mask = step.last_mask;
    const std::int8_t last = kStepValues[last_mask + (reader.bits() >> (-bits & 63) & last_mask)];
    reader.skip(bits);
    mask |= std::uint64_t{step.pattern} << positions;
    positions += step.advance;
    const unsigned known_count = step.known_count;
    std::memcpy(next_value, step.known.data(), step.known.size());
    next_value += known_count;
    *next_value++ = last;
  }
};

// False at a code that no table has, or that points past the block.
HWY_INLINE bool decode_block(BitReader& reader, const BlockSlot& slot, BlockDraft& draft) {
  reader.refill();
  const Code dc_code = slot.dc->decode(reader.bits());
  if (HWY_UNLIKELY(dc_code.length == 0 || dc_code.symbol > 15)) return false;
  reader.skip(dc_code.length);
  const auto dc =
      static_cast<std::int16_t>(*slot.prediction + reader.take_magnitude(dc_code.symbol));
  *slot.prediction = dc;

  const AcTable& table = *slot.ac;
  AcProgress ac{.next_value = draft.values.data()};
  while (true) {
    const AcStep* step = nullptr;
    bool plain = true;
    while (plain) {
      reader.refill();
#pragma GCC unroll 4
      for (int i = 0; i < kStepsPerRefill; ++i) {
        step = &table.step(reader.bits());
        plain = ac.positions + step->advance < kAcCount;
        if (!plain) break;
        ac.apply(*step, reader);
      }
    }
    // A full block has no code to end it, so a step that reaches its last position may have run on
    // into the next block. That one is taken a symbol at a time, like those left undecided.
    if (HWY_LIKELY(ac.positions + step->advance - AcStep::kEndsBlock < kAcCount &&
                   step->advance >= AcStep::kEndsBlock)) {
      ac.apply(*step, reader);
      break;
    }

    reader.refill();
    const Code code = table.codes().decode(reader.bits());
    if (HWY_UNLIKELY(code.length == 0)) return false;
    reader.skip(code.length);
    const int zeros = code.symbol >> 4;
    const int size = code.symbol & 15;
    if (size == 0 && zeros != 15) break;
    ac.positions += zeros + 1;
    if (size != 0) {
      if (HWY_UNLIKELY(ac.positions > kAcCount)) return false;
      ac.mask |= std::uint64_t{1} << (ac.positions - 1);
      draft.set(static_cast<int>(ac.next_value++ - draft.values.data()),
                static_cast<int>(ac.positions), reader.take_magnitude(size));
    }
    if (ac.positions >= kAcCount) break;
  }
  slot.row->append(dc, ac.mask, draft);
  return true;
}

}  // namespace

EntropyStatus decode_mcus(BitStream& stream, std::span<const BlockSlot> mcu, int count) {
  BitReader reader(stream);
  BlockDraft draft;
  for (int i = 0; i < count; ++i) {
    bool valid = true;
    for (const BlockSlot& slot : mcu) {
      valid = decode_block(reader, slot, draft);
      if (HWY_UNLIKELY(!valid)) break;
    }
    stream.position = reader.position_in(stream);
    // A code that the end of the data cut in two is not a bad code.
    if (HWY_UNLIKELY(stream.position + (valid ? 0 : 16) > stream.end)) {
      return EntropyStatus::kOutOfData;
    }
    if (HWY_UNLIKELY(!valid)) return EntropyStatus::kBadCode;
  }
  return EntropyStatus::kOk;
}

}  // namespace infeed::image::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image::jpeg {

HWY_EXPORT(decode_mcus);

EntropyStatus decode_mcus(BitStream& stream, std::span<const BlockSlot> mcu, int count) {
  return HWY_DYNAMIC_DISPATCH(decode_mcus)(stream, mcu, count);
}

}  // namespace infeed::image::jpeg
#endif
