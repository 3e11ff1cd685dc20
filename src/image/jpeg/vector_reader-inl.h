// Decodes 16 stretches in the lanes of AVX-512's vectors, a symbol of each at a time.

#if defined(INFEED_IMAGE_JPEG_VECTOR_READER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFEED_IMAGE_JPEG_VECTOR_READER_INL_H_
#undef INFEED_IMAGE_JPEG_VECTOR_READER_INL_H_
#else
#define INFEED_IMAGE_JPEG_VECTOR_READER_INL_H_
#endif

#include <bit>

#include "image/jpeg/reader-inl.h"

#if HWY_TARGET == HWY_AVX3_DL
HWY_BEFORE_NAMESPACE();
namespace infeed::image::jpeg::HWY_NAMESPACE {

// GCC 12 warns of the undefined vectors within its own intrinsics.
HWY_DIAGNOSTICS(push)
#if !HWY_COMPILER_CLANG
HWY_DIAGNOSTICS_OFF(disable : 4701, ignored "-Wmaybe-uninitialized")
HWY_DIAGNOSTICS_OFF(disable : 4700, ignored "-Wuninitialized")
#endif

// Each lane has a Reader too, which does what is rare: making blocks ready, and odd symbols.
class VectorReader {
 public:
  HWY_INLINE VectorReader(const StepTables& tables, const std::uint8_t* data,
                          std::span<Stretch> stretches)
      : tables_(tables),
        codes_(tables.vector_codes()),
        data_(data),
        waiting_(stretches),
        values_(stretches[0].blocks->values.data()),
        unused_(index_of(stretches[0].blocks +
                         std::ptrdiff_t{stretches[0].end_mcu} * tables.blocks_per_mcu() + 1)) {}

  // Leaves the stretches that have not ended ready to go on.
  HWY_INLINE void run_while_more_than(int least) {
    const V zero = hn::Zero(D());
    Lanes lanes{zero, zero, zero, zero, zero};
    for (int lane = 0; lane < kVectorReaders; ++lane) {
      if (!take_stretch(tables_, first_bit(), waiting_, readers_[lane])) break;
      load(lane, lanes);
      live_ |= 1U << lane;
    }
    while (std::popcount(live_) > least) {
      const unsigned stopped = run(lanes);
      save(lanes, stopped);
      for (unsigned rest = stopped; rest != 0; rest &= rest - 1)
        attend(std::countr_zero(rest), lanes);
    }
    save(lanes, live_);
    for (unsigned rest = live_; rest != 0; rest &= rest - 1)
      tell_stretch(first_bit(), readers_[std::countr_zero(rest)]);
  }

 private:
  using D = hn::Full512<std::int32_t>;
  using V = hn::Vec<D>;
  using M = hn::Mask<D>;

  static constexpr int kStepsPerRefill = 6;
  // Coefficients are stored this many steps late, so that the stores fill that step's latency.
  static constexpr int kStoreLag = 2;

  // Coefficients are counted from the first stretch's.
  struct Lanes {
    V bit;
    V end_bit;
    V next;
    V limit;
    V chroma;  // Where the MCU's first component ends.
  };

  // Eight bytes of each lane. They are inverted, so that a code's ones are a number's leading
  // zeros.
  struct Words {
    V high;
    V low;
  };

  // Such words, from the byte that a refill began in, with the bits that are used shifted out.
  struct Window {
    V high;
    V low;
    V used;
  };

  // What one step has found, and the position after each.
  struct Coefficients {
    HWY_INLINE void store(std::int16_t* before) {
      asm("" : "+m"(*this));  // Loads are cheaper than extracting.
#pragma GCC unroll 16
      for (int i = 0; i < kVectorReaders; ++i)
        before[ends[i]] = static_cast<std::int16_t>(values[i]);
    }

    HWY_ALIGN std::int32_t ends[kVectorReaders];
    HWY_ALIGN std::int32_t values[kVectorReaders];
  };

  static HWY_INLINE V all(int value) { return hn::Set(D(), value); }
  static HWY_INLINE M has_none(V v, int bits) {
    return {_mm512_testn_epi32_mask(v.raw, all(bits).raw)};
  }
  static HWY_INLINE M is_below(V v, V limit) { return {_mm512_cmplt_epu32_mask(v.raw, limit.raw)}; }
  static HWY_INLINE V shift_in(V high, V low, V count) {
    return {_mm512_shldv_epi32(high.raw, low.raw, count.raw)};
  }
  static HWY_INLINE __m512i vector_at(const void* memory) { return _mm512_load_si512(memory); }

  HWY_INLINE std::uintptr_t first_bit() const {
    return 8 * reinterpret_cast<std::uintptr_t>(data_);
  }
  HWY_INLINE int index_of(const void* value) const {
    return static_cast<int>(static_cast<const std::int16_t*>(value) - values_);
  }

  struct Gathered {
    HWY_ALIGN std::uint64_t bytes[kVectorReaders];
  };

  // From `offset` bytes after the byte of each bit. A gather instruction is no faster, and much
  // slower on Intel's processors with the microcode against Downfall.
  HWY_INLINE void gather(V bit, int offset, Gathered& out) const {
    HWY_ALIGN std::int32_t starts[kVectorReaders];
    hn::Store(hn::ShiftRight<3>(bit), D(), starts);
    asm("" : "+m"(starts));
    const std::uint8_t* const base = data_ + offset;
#pragma GCC unroll 16
    for (int i = 0; i < kVectorReaders; ++i) {
      auto word = infeed::load<std::uint64_t>(base + starts[i]);
      asm("" : "+r"(word));  // Or the compiler gathers after all.
      out.bytes[i] = word;
    }
    asm("" : "+m"(out));
  }

  static HWY_INLINE Words words_of(const Gathered& gathered) {
    const __m512i first = vector_at(&gathered.bytes[0]);
    const __m512i second = vector_at(&gathered.bytes[8]);
    const V reversed = hn::Iota(D(), 0) * all(0x08080808) + all(0x00010203);
    return {hn::Not(V{_mm512_permutex2var_epi8(first, reversed.raw, second)}),
            hn::Not(V{_mm512_permutex2var_epi8(first, (reversed + all(0x04040404)).raw, second)})};
  }

  // The words that begin `bits` into `own`, which is fewer than 64.
  static HWY_INLINE Words shifted(Words own, Words next, V bits) {
    const M is_in_high = bits < all(32);
    const V middle = hn::IfThenElse(is_in_high, own.low, next.high);
    return {shift_in(hn::IfThenElse(is_in_high, own.high, own.low), middle, bits),
            shift_in(middle, hn::IfThenElse(is_in_high, next.high, next.low), bits)};
  }

  static HWY_INLINE Window window_of(Words words, V bit) {
    const V used = hn::And(bit, all(7));
    return {shift_in(words.high, words.low, used), words.low << used, used};
  }

  // The VectorCodes entry of each lane, with anything in its upper half.
  HWY_INLINE V look_up(V bits, M is_dc, M is_chroma) const {
    const V number{_mm512_castps_si512(
        _mm512_cvt_roundepu32_ps(bits.raw, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC))};
    const M is_long = is_below(bits, all(1 << 24));
    const auto ac = [&](const auto& halves) HWY_ATTR {
      const auto half = [&](const auto& table) HWY_ATTR {
        return V{_mm512_permutex2var_epi16(vector_at(&table[0]), hn::ShiftRight<20>(number).raw,
                                           vector_at(&table[32]))};
      };
      return hn::IfThenElse(is_long, half(halves[1]), half(halves[0]));
    };
    const V both_dcs{_mm512_maskz_permutex2var_epi32(hn::Not(is_long).raw, vector_at(&codes_.dc[0]),
                                                     hn::ShiftRight<21>(number).raw,
                                                     vector_at(&codes_.dc[16]))};
    const V dc = hn::IfThenElse(is_chroma, hn::ShiftRight<16>(both_dcs), both_dcs);
    return hn::IfThenElse(is_dc, dc, hn::IfThenElse(is_chroma, ac(codes_.ac[1]), ac(codes_.ac[0])));
  }

  // Gives the lanes that had the bits for a step but took none.
  HWY_INLINE M step(Lanes& lanes, Window& window, Coefficients& found) const {
    const V zero = hn::Zero(D());
    const V into_chroma = lanes.next - lanes.chroma;
    const M is_dc = has_none(lanes.next, kBlockArea - 1);
    const M has_bits = window.used < all(64 - Step::kMostBits);
    const M may_step{_mm512_mask_cmpge_epu32_mask(
        _mm512_mask_cmplt_epi32_mask(has_bits.raw, lanes.next.raw, lanes.limit.raw),
        window.high.raw, all(1 << 16).raw)};
    const V entry = hn::IfThenElseZero(
        may_step,
        hn::And(look_up(window.high, is_dc, is_below(into_chroma, all(codes_.chroma_values))),
                all(0xFFFF)));
    lanes.chroma = hn::IfThenElse(into_chroma < all(codes_.chroma_values), lanes.chroma,
                                  lanes.chroma + all(codes_.mcu_values));

    const V taken = shift_in(zero, window.high, entry);
    window = {shift_in(window.high, window.low, entry), shift_in(window.low, zero, entry),
              window.used + hn::And(entry, all(31))};
    const V others = all(-1) << hn::And(hn::ShiftRight<VectorCodes::kSizeShift>(entry), all(15));
    const V if_negative = hn::AndNot(others, taken);
    const V if_positive = hn::Not(hn::Or(others, taken));
    const V value = hn::IfThenElse(if_positive > if_negative, if_positive, zero - if_negative);
    hn::Store(hn::IfThenElse(is_dc, value + all(kDcBias), value), D(), found.values);

    const V next = lanes.next + hn::ShiftRight<VectorCodes::kAdvanceShift>(entry);
    const V block_end = hn::Or(lanes.next, all(kBlockArea - 1)) + all(1);
    lanes.next = hn::IfThenElse(has_none(entry, 15 << VectorCodes::kSizeShift),
                                hn::Min(next, block_end), next);
    const M is_stopped = has_none(entry, 0xFFFF);
    hn::Store(hn::IfThenElse(is_stopped, all(unused_), lanes.next), D(), found.ends);
    return hn::And(is_stopped, has_bits);
  }

  // Until some lanes need their Readers, which it gives.
  HWY_NOINLINE unsigned run(Lanes& given) const {
    Lanes lanes = given;
    std::int16_t* const before = values_ - 1;
    Gathered gathered;
    gather(lanes.bit, 0, gathered);
    Words words = words_of(gathered);
    unsigned stopped = 0;
    while (stopped == 0) {
      Window window = window_of(words, lanes.bit);
      Coefficients found[kStepsPerRefill];
      M is_stopped{};
#pragma GCC unroll 8
      for (int i = 0; i < kStepsPerRefill; ++i) {
        is_stopped = step(lanes, window, found[i]);
        if (i == 0) gather(lanes.bit, 8, gathered);
        if (i >= kStoreLag) found[i - kStoreLag].store(before);
      }
      lanes.bit = hn::AndNot(all(7), lanes.bit) + window.used;
      stopped = (is_stopped.raw | hn::Not(lanes.bit < lanes.end_bit).raw) & live_;
      words = shifted(words, words_of(gathered), hn::AndNot(all(7), window.used));
#pragma GCC unroll 8
      for (int i = kStepsPerRefill - kStoreLag; i < kStepsPerRefill; ++i) found[i].store(before);
    }
    given = lanes;
    return stopped;
  }

  HWY_INLINE void save(const Lanes& lanes, unsigned which) {
    HWY_ALIGN std::int32_t bits[kVectorReaders];
    HWY_ALIGN std::int32_t next[kVectorReaders];
    hn::Store(lanes.bit, D(), bits);
    hn::Store(lanes.next, D(), next);
    for (; which != 0; which &= which - 1) {
      const int lane = std::countr_zero(which);
      readers_[lane].bit = first_bit() + bits[lane];
      readers_[lane].at = reinterpret_cast<std::uintptr_t>(values_ + next[lane]) - 1;
    }
  }

  HWY_INLINE void load(int lane, Lanes& lanes) const {
    const Reader& reader = readers_[lane];
    const auto set = [&](V& all_lanes, std::int64_t value) HWY_ATTR {
      all_lanes = {_mm512_mask_set1_epi32(all_lanes.raw, 1 << lane, static_cast<int>(value))};
    };
    const int next = index_of(pointer_to<void>(reader.at + 1));
    const auto selector =
        pointer_to<const std::uint16_t>(reader.at + reader.to_selector) - tables_.selectors();
    set(lanes.bit, static_cast<std::int64_t>(reader.bit - first_bit()));
    set(lanes.end_bit, std::min<std::int64_t>(reader.stretch->end_bit, INT32_MAX));
    set(lanes.next, next);
    set(lanes.limit, index_of(pointer_to<void>(reader.limit + 1)));
    set(lanes.chroma, next - static_cast<int>(selector) % codes_.mcu_values + codes_.mcu_values -
                          codes_.chroma_values);
  }

  HWY_INLINE void attend(int lane, Lanes& lanes) {
    Reader& reader = readers_[lane];
    const auto may_go_on = [&] {
      return reader.at < reader.limit &&
             static_cast<std::int64_t>(reader.bit - first_bit()) < reader.stretch->end_bit;
    };
    if (may_go_on()) decode_symbol(tables_, reader);
    if (may_go_on() || prepare_again(tables_, first_bit(), reader) ||
        take_stretch(tables_, first_bit(), waiting_, reader))
      return load(lane, lanes);
    live_ &= ~(1U << lane);
    lanes.limit = {_mm512_maskz_mov_epi32(static_cast<__mmask16>(live_), lanes.limit.raw)};
  }

  const StepTables& tables_;
  const VectorCodes& codes_;
  const std::uint8_t* data_;
  std::span<Stretch> waiting_;
  std::int16_t* values_;
  int unused_;  // After a coefficient that nothing reads, which lanes without a step write to.
  unsigned live_ = 0;
  std::array<Reader, kVectorReaders> readers_;
};

HWY_DIAGNOSTICS(pop)

}  // namespace infeed::image::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
