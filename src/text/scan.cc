#include "text/scan.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "text/scan.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infeed::text::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<std::int8_t, 64>;
using Vector = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;
constexpr std::size_t kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vector bytes_at(const char* at) {
  return hn::LoadU(Tag(), reinterpret_cast<const std::int8_t*>(at));
}
HWY_INLINE Vector splat(int byte) { return hn::Set(Tag(), static_cast<std::int8_t>(byte)); }
HWY_INLINE Mask is(Vector bytes, int byte) { return hn::Eq(bytes, splat(byte)); }
HWY_INLINE Mask within(Vector bytes, int first, int last) {
  return hn::Lt(hn::Sub(bytes, splat(first + 128)), splat(last - first + 1 - 128));
}
HWY_INLINE Mask is_letter(Vector bytes) { return within(hn::Or(bytes, splat(0x20)), 'a', 'z'); }
HWY_INLINE Mask is_digit(Vector bytes) { return within(bytes, '0', '9'); }

HWY_INLINE std::uint64_t bits_of(Mask mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(Tag(), mask, reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

// All white space beyond ASCII begins with C2, or has 80, 81 or 9A after E1, E2 or E3.
HWY_INLINE Mask may_follow_whitespace(const char* at) {
  const Vector second = bytes_at(at - 2);
  const Mask of_three = hn::And(within(bytes_at(at - 3), 0xE1, 0xE3),
                                hn::Or(within(second, 0x80, 0x81), is(second, 0x9A)));
  return hn::Or(within(bytes_at(at - 1), 0, ' '), hn::Or(is(second, 0xC2), of_three));
}

template <CutRule Rule>
HWY_INLINE Mask cuts_at(const char* at) {
  const Vector before = bytes_at(at - 1);
  const Vector own = bytes_at(at);
  const Vector after = bytes_at(at + 1);
  const Mask begins_word = hn::AndNot(is_digit(after), within(after, '!', '~'));
  Mask cuts = hn::AndNot(hn::AndNot(begins_word, may_follow_whitespace(at)), is(own, ' '));
  if (Rule == CutRule::kBeforeSpaces) return cuts;
  const Mask ends_letters = hn::AndNot(hn::Or(is_letter(own), is(own, '\'')), is_letter(before));
  const Mask ends_digits = hn::AndNot(is_digit(own), is_digit(before));
  cuts = hn::Or(cuts, hn::And(within(own, 0, 0x7E), hn::Or(ends_letters, ends_digits)));
  cuts = hn::Or(cuts, hn::And(is(before, '\n'), is_letter(own)));
  if (Rule == CutRule::kBetweenWords) return cuts;
  return hn::Or(cuts, hn::And(is(own, '\n'), is_letter(after)));
}

template <CutRule Rule>
std::size_t find_cuts_by(const char* begin, std::uint32_t size, std::uint32_t* cuts) {
  std::uint32_t* out = cuts;
  for (std::uint32_t block = 0; block < size; block += 64) {
    std::uint64_t bits = 0;
    for (std::size_t lane = 0; lane < 64; lane += kLanes)
      bits |= bits_of(cuts_at<Rule>(begin + block + lane)) << lane;
    if (size - block < 64) bits &= (std::uint64_t{1} << (size - block)) - 1;
    // Writing too many is quicker than a branch for each.
    std::uint32_t* const end = out + std::popcount(bits);
    do {
      for (int i = 0; i < 16; ++i, bits &= bits - 1) *out++ = block + std::countr_zero(bits);
    } while (bits != 0);
    out = end;
  }
  return out - cuts;
}

}  // namespace

std::size_t find_cuts(const char* begin, const char* end, CutRule rule, std::uint32_t* cuts) {
  using enum CutRule;
  const auto size = static_cast<std::uint32_t>(end - begin);
  if (rule == kBeforeSpaces) return find_cuts_by<kBeforeSpaces>(begin, size, cuts);
  if (rule == kBetweenWords) return find_cuts_by<kBetweenWords>(begin, size, cuts);
  return find_cuts_by<kAroundLineEnds>(begin, size, cuts);
}

std::size_t find_start(std::string_view text, std::size_t from, std::span<const TwoBytes> starts) {
  for (; from + kLanes < text.size(); from += kLanes) {
    const Vector own = bytes_at(&text[from]);
    const Vector after = bytes_at(&text[from + 1]);
    Mask found = hn::FirstN(Tag(), 0);
    for (const auto [first, second] : starts)
      found =
          hn::Or(found, second == 0 ? is(own, first) : hn::And(is(own, first), is(after, second)));
    if (const std::uint64_t bits = bits_of(found)) return from + std::countr_zero(bits);
  }
  for (; from < text.size(); ++from) {
    for (const TwoBytes start : starts) {
      if (static_cast<std::uint8_t>(text[from]) == start.first) return from;
    }
  }
  return text.size();
}

}  // namespace infeed::text::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::text {

HWY_EXPORT(find_cuts);
HWY_EXPORT(find_start);

std::size_t find_cuts(const char* begin, const char* end, CutRule rule, std::uint32_t* cuts) {
  return HWY_DYNAMIC_DISPATCH(find_cuts)(begin, end, rule, cuts);
}

std::size_t find_start(std::string_view text, std::size_t from, std::span<const TwoBytes> starts) {
  return HWY_DYNAMIC_DISPATCH(find_start)(text, from, starts);
}

}  // namespace infeed::text
#endif
