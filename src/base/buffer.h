#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "base/allocation.h"

namespace infeed {

// A vector for scratch space: aligned to a cache line, never filled, and it keeps its capacity,
// so a worker that reuses one stops allocating once it has met its largest record.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // Keeps the elements that were there. The new ones hold anything.
  T* resize(std::size_t size) {
    if (size > capacity_) grow(std::max(size, capacity_ + capacity_ / 2));
    size_ = size;
    return data();
  }

  // Forgets the elements that were there. The new ones hold anything.
  std::span<T> reset(std::size_t size) {
    clear();
    return {resize(size), size};
  }

  // Adds `count` elements and gives the first of them.
  T* extend(std::size_t count) {
    const std::size_t old_size = size_;
    return resize(old_size + count) + old_size;
  }

  void append(std::span<const T> values) {
    std::copy(values.begin(), values.end(), extend(values.size()));
  }

  void reserve(std::size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }

  void clear() { size_ = 0; }

  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  std::size_t size() const { return size_; }
  std::span<const T> view() const { return {data(), size_}; }

 private:
  void grow(std::size_t capacity) {
    Allocation larger = allocate(capacity * sizeof(T));
    std::copy_n(data(), size_, static_cast<T*>(larger.get()));
    memory_ = std::move(larger);
    capacity_ = capacity;
  }

  Allocation memory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

using ByteBuffer = Buffer<std::uint8_t>;

}  // namespace infeed
