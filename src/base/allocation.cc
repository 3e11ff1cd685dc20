#include "base/allocation.h"

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>
#include <new>

#include "base/arithmetic.h"
#include "base/mapping.h"
#include "base/per_process.h"

namespace infeed {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr std::size_t kMostSpareBytes = 96 << 20;

class SpareBlocks {
 public:
  static const PerProcess<SpareBlocks>& of_this_process() {
    static const auto& spares = *new PerProcess<SpareBlocks>;  // Workers may outlive main().
    return spares;
  }

  // Null if there is none of that size.
  Mapping take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(blocks_, bytes, size_of);
    if (found == blocks_.end()) return {};
    Mapping block = std::move(*found);
    blocks_.erase(found);
    bytes_ -= bytes;
    return block;
  }

  void add(Mapping block) {
    std::list<Mapping> oldest;  // They are unmapped without the lock.
    const std::scoped_lock lock(mutex_);
    bytes_ += size_of(blocks_.emplace_front(std::move(block)));
    while (bytes_ > kMostSpareBytes) {
      bytes_ -= size_of(blocks_.back());
      oldest.splice(oldest.end(), blocks_, std::prev(blocks_.end()));
    }
  }

 private:
  static std::size_t size_of(const Mapping& block) { return block.get_deleter().bytes; }

  std::mutex mutex_;  // Guards all below.
  std::list<Mapping> blocks_;
  std::size_t bytes_ = 0;
};

}  // namespace

void Deallocate::operator()(void* memory) const {
  if (bytes < kLargeBlock) return ::operator delete(memory, kCacheLine);
  SpareBlocks::of_this_process()->add({static_cast<std::uint8_t*>(memory), {bytes}});
}

Allocation allocate(std::size_t bytes) {
  if (bytes < kLargeBlock) return {::operator new(bytes, kCacheLine), {bytes}};
  if (bytes > PTRDIFF_MAX / 2) throw std::bad_alloc();
  bytes = round_up(bytes, std::bit_floor(bytes) / 8);  // So that few sizes occur.
  Mapping block = SpareBlocks::of_this_process()->take(bytes);
  if (!block) block = map_private(bytes);
  return {block.release(), {bytes}};
}

}  // namespace infeed
