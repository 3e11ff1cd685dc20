#pragma once

#include <cstddef>
#include <memory>

namespace infeed {

struct ReleaseBlock {
  std::size_t bytes = 0;
  void operator()(void* memory) const;
};

// Memory that is aligned to a cache line and holds anything.
using Block = std::unique_ptr<void, ReleaseBlock>;

// Large blocks go round among all threads. malloc would keep each thread's peak, and the lanes of
// a stream would then hold twice what they use. Throws std::bad_alloc.
Block allocate_block(std::size_t bytes);

}  // namespace infeed
