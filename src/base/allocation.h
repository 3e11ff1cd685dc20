#pragma once

#include <cstddef>
#include <memory>

namespace infeed {

inline constexpr std::size_t kLargeBlock = 1 << 20;

struct Deallocate {
  std::size_t bytes = 0;
  void operator()(void* memory) const;
};

// Memory that is aligned to a cache line and holds anything.
using Allocation = std::unique_ptr<void, Deallocate>;

// Large blocks go round among all threads. malloc would keep each thread's peak, and the lanes of
// a stream would then hold twice what they use. Throws std::bad_alloc.
Allocation allocate(std::size_t bytes);

}  // namespace infeed
