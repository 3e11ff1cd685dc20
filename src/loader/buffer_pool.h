#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "base/descriptor.h"
#include "base/mapping.h"

namespace infeed {

// Memory for one field's tensors. A buffer comes back when its last reference is gone, on whatever
// thread that is, and if none has come back there is a new one.
class BufferPool {
 public:
  BufferPool(std::size_t bytes, std::size_t most_kept);

  // Aligned to 64 bytes. It may outlive the pool. One that is larger than the pool's own is not
  // kept. Throws std::bad_alloc.
  std::shared_ptr<std::byte> take(std::size_t wanted);

 private:
  struct FreeList {
    const std::uint64_t generation = fork_generation();
    std::mutex mutex;            // Guards the one below.
    std::vector<Mapping> spare;  // Never grows past its first capacity.
  };

  std::size_t bytes_;
  std::shared_ptr<FreeList> free_list_ = std::make_shared<FreeList>();
};

}  // namespace infeed
