#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/hash.h"
#include "base/mapping.h"
#include "base/per_process.h"

namespace infeed::text {

// From words to their tokens. All threads share it, and none takes a lock: a slot is written once,
// and a table that has filled up is replaced.
class WordTable {
 public:
  static constexpr std::size_t kLongestWord = 160;

  // The bytes of a short word, or else a hash of them, with the length in the last byte.
  struct Key {
    std::uint64_t low;
    std::uint64_t high;
  };

  struct Slot {
    static constexpr std::size_t kInline = 3;

    std::uint64_t low;
    std::atomic<std::uint64_t> high;  // Released once the rest is written. Zero where it is free.
    // The ids and then their count. With more ids or a long word, the first is where those are.
    std::array<std::uint32_t, kInline + 1> value;
  };

  explicit WordTable(const WordTable* smaller);

  // 16 bytes must be readable from the word's start.
  static Key key_of(const char* word, std::size_t size) {
    static constexpr auto kMasks = [] {
      std::array<Key, 16> masks{};
      for (int byte = 0; byte < 15; ++byte) {
        masks[byte + 1] = masks[byte];
        (byte < 8 ? masks[byte + 1].low : masks[byte + 1].high) |= std::uint64_t{0xFF}
                                                                   << byte % 8 * 8;
      }
      return masks;
    }();
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(word);
    if (size > 15) [[unlikely]]
      return {size <= kLongestWord ? hash(Bytes(bytes, size)) : 0, std::min(size, kLongestWord + 1)
                                                                       << 56};
    return {load<std::uint64_t>(bytes) & kMasks[size].low,
            (load<std::uint64_t>(bytes + 8) & kMasks[size].high) | size << 56};
  }

  const Slot* first_slot(const Key& key) const { return slots() + index_of(key); }

  // Whether the slot has all of a short word's ids itself.
  static bool has_inline(const Slot& slot, const Key& key) {
    return slot.high.load(std::memory_order_acquire) == key.high && slot.low == key.low &&
           slot.value.back() <= Slot::kInline;
  }

  // Starts to load what the slot keeps elsewhere, if it seems to be the word's.
  void prefetch_overflow(const Slot& slot, const Key& key) const {
    const bool is_own = slot.high.load(std::memory_order_acquire) == key.high;
    if (is_own && slot.value.back() > Slot::kInline) {
      __builtin_prefetch(overflow_words() + slot.value[0]);
      __builtin_prefetch(overflow_words() + slot.value[0] + 15);
    }
  }

  // Appends its ids, if it has the word.
  bool find(const Key& key, std::string_view word, Buffer<std::uint32_t>& ids) const;

  // It may do nothing.
  void add(const Key& key, std::string_view word, std::span<const std::uint32_t> ids);

  bool is_full() const { return room_.load(std::memory_order_relaxed) <= 0; }

 private:
  // The ids, and the text of a long word, that do not fit a slot.
  struct Overflow {
    Mapping memory;
    std::atomic<std::size_t> used = 0;  // In words of 32 bits.
  };

  Slot* slots() const { return reinterpret_cast<Slot*>(memory_.get()); }
  std::uint32_t* overflow_words() const {
    return reinterpret_cast<std::uint32_t*>(overflow_->memory.get());
  }
  std::size_t index_of(const Key& key) const {
    return (key.low ^ key.high * 0x94D049BB133111EB) * 0x9E3779B97F4A7C15 >> shift_;
  }
  void put(const Key& key, const decltype(Slot::value)& value);

  int shift_;
  std::size_t mask_;
  Mapping memory_;
  std::shared_ptr<Overflow> overflow_;
  alignas(64) std::atomic<std::int64_t> room_;
};

class WordCache {
 public:
  // Gives a thread's table the place of the latest one, once it has filled up.
  void renew(std::shared_ptr<WordTable>& table) const;

 private:
  struct Process {
    std::mutex mutex;  // Guards the one below.
    std::shared_ptr<WordTable> latest;
  };

  PerProcess<Process> process_;
};

}  // namespace infeed::text
