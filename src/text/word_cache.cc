#include "text/word_cache.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace infeed::text {
namespace {

// Tables of 2 MiB to 128 MiB, and 64 MiB beside them. Only what is used takes memory.
constexpr int kFirstBits = 16;
constexpr int kMostBits = 22;
constexpr std::size_t kOverflowWords = 16 << 20;
constexpr std::size_t kMostProbes = 16;
constexpr std::uint64_t kBeingWritten = 1;
constexpr std::uint32_t kIsLong = 1 << 16;  // In a count.

bool is_long(std::string_view word) { return word.size() > 15; }

}  // namespace

WordTable::WordTable(const WordTable* smaller) {
  const int bits = smaller != nullptr ? std::min(64 - smaller->shift_ + 2, kMostBits) : kFirstBits;
  shift_ = 64 - bits;
  mask_ = (std::size_t{1} << bits) - 1;
  memory_ = map_private((mask_ + 1) * sizeof(Slot));
  room_ = static_cast<std::int64_t>(mask_ / 2);
  if (smaller == nullptr || smaller->mask_ == mask_ || smaller->overflow_->used > kOverflowWords) {
    overflow_ = std::make_shared<Overflow>();
    overflow_->memory = map_private(kOverflowWords * sizeof(std::uint32_t));
    return;
  }
  overflow_ = smaller->overflow_;
  for (const Slot& slot : std::span(smaller->slots(), smaller->mask_ + 1)) {
    if (const std::uint64_t high = slot.high.load(std::memory_order_acquire); high > kBeingWritten)
      put({slot.low, high}, slot.value);
  }
}

bool WordTable::find(const Key& key, std::string_view word, Buffer<std::uint32_t>& ids) const {
  for (std::size_t probe = 0; probe < kMostProbes && word.size() <= kLongestWord; ++probe) {
    const Slot& slot = slots()[(index_of(key) + probe) & mask_];
    const std::uint64_t high = slot.high.load(std::memory_order_acquire);
    if (high == 0) break;
    if (high != key.high || slot.low != key.low) continue;
    const std::uint32_t* first = slot.value.data();
    if (slot.value.back() > Slot::kInline) first = overflow_words() + slot.value[0];
    const std::span found(first, slot.value.back() & ~kIsLong);
    if (is_long(word) && std::memcmp(first + found.size(), word.data(), word.size()) != 0) continue;
    ids.append(found);
    return true;
  }
  return false;
}

void WordTable::add(const Key& key, std::string_view word, std::span<const std::uint32_t> ids) {
  if (word.size() > kLongestWord || is_full()) return;
  decltype(Slot::value) value{};
  value.back() = ids.size() | (is_long(word) ? kIsLong : 0);
  std::uint32_t* out = value.data();
  if (value.back() > Slot::kInline) {
    const std::size_t size = ids.size() + (is_long(word) ? divide_up(word.size(), 4) : 0);
    const std::size_t start = overflow_->used.fetch_add(size, std::memory_order_relaxed);
    if (start + size > kOverflowWords) return room_.store(0);
    value[0] = start;
    out = overflow_words() + start;
  }
  out = std::ranges::copy(ids, out).out;
  if (is_long(word)) std::memcpy(out, word.data(), word.size());
  put(key, value);
}

void WordTable::put(const Key& key, const decltype(Slot::value)& value) {
  for (std::size_t probe = 0; probe < kMostProbes; ++probe) {
    Slot& slot = slots()[(index_of(key) + probe) & mask_];
    std::uint64_t free = 0;
    if (slot.high.load(std::memory_order_relaxed) != 0 ||
        !slot.high.compare_exchange_strong(free, kBeingWritten, std::memory_order_relaxed))
      continue;
    slot.low = key.low;
    slot.value = value;
    slot.high.store(key.high, std::memory_order_release);
    room_.fetch_sub(1, std::memory_order_relaxed);
    return;
  }
}

void WordCache::renew(std::shared_ptr<WordTable>& table) const {
  if (table && !table->is_full()) return;
  const std::scoped_lock lock(process_->mutex);
  std::shared_ptr<WordTable>& latest = process_->latest;
  if (!latest || latest->is_full()) latest = std::make_shared<WordTable>(latest.get());
  table = latest;
}

}  // namespace infeed::text
