#include "loader/buffer_pool.h"

#include <new>
#include <utility>

namespace infeed {
namespace {

// Below this, malloc reuses memory well enough, and a page for each tensor would be waste.
constexpr std::size_t kLeastPooledBytes = std::size_t{64} << 10;
constexpr std::align_val_t kAlignment{64};

}  // namespace

BufferPool::BufferPool(std::size_t bytes, std::size_t most_kept) : bytes_(bytes) {
  free_list_->spare.reserve(most_kept);
}

std::shared_ptr<std::byte> BufferPool::take(std::size_t wanted) {
  if (bytes_ < kLeastPooledBytes || wanted > bytes_) {
    return {static_cast<std::byte*>(::operator new(wanted, kAlignment)),
            [](std::byte* memory) { ::operator delete(memory, kAlignment); }};
  }
  Mapping mapping;
  if (const std::scoped_lock lock(free_list_->mutex); !free_list_->spare.empty()) {
    mapping = std::move(free_list_->spare.back());
    free_list_->spare.pop_back();
  }
  if (!mapping) mapping = map_private(bytes_);
  const auto give_back = [bytes = bytes_, home = std::weak_ptr(free_list_)](std::byte* memory) {
    Mapping returned(reinterpret_cast<std::uint8_t*>(memory), {bytes});
    const std::shared_ptr<FreeList> free_list = home.lock();
    if (!free_list || free_list->generation != fork_generation()) return;
    const std::scoped_lock lock(free_list->mutex);
    if (free_list->spare.size() < free_list->spare.capacity())
      free_list->spare.push_back(std::move(returned));
  };
  return {reinterpret_cast<std::byte*>(mapping.release()), give_back};
}

}  // namespace infeed
