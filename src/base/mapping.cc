#include "base/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <new>

#include "base/arithmetic.h"

namespace infeed {
namespace {

std::size_t page_bytes() { return ::getpagesize(); }

}  // namespace

void Unmap::operator()(std::uint8_t* memory) const { ::munmap(memory, bytes); }

Mapping map_private(std::size_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  ::madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<std::uint8_t*>(memory), {bytes}};
}

Mapping map_read_only(const Descriptor& file, std::size_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<std::uint8_t*>(memory), {bytes}};
}

Mapping map_shared(const Descriptor& file, std::size_t bytes) {
  // Huge pages need an aligned address, which is cut from a larger reservation.
  const std::size_t pages = round_up(bytes, page_bytes());
  void* space = ::mmap(nullptr, pages + kHugePageBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (space == MAP_FAILED) return {};
  const std::size_t gap = -reinterpret_cast<std::uintptr_t>(space) % kHugePageBytes;
  Mapping mapping(static_cast<std::uint8_t*>(space) + gap, {pages});
  if (gap > 0) ::munmap(space, gap);
  ::munmap(mapping.get() + pages, kHugePageBytes - gap);
  // The file is sparse, and may be larger than memory, which qemu would try to reserve.
  if (::mmap(mapping.get(), pages, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE | MAP_FIXED,
             file.get(), 0) == MAP_FAILED)
    return {};
  for (const int advice : {MADV_DONTFORK, MADV_DONTDUMP, MADV_HUGEPAGE}) {
    ::madvise(mapping.get(), pages, advice);
  }
  return mapping;
}

void make_huge_page(std::uint8_t* page) {
  constexpr int kCollapse = 25;  // Linux 6.1, which needs one small page there already.
  if (prepare_for_writing(page, 1)) ::madvise(page, kHugePageBytes, kCollapse);
}

bool prepare_for_writing(std::uint8_t* memory, std::size_t bytes) {
  constexpr int kPopulateWrite = 23;  // Linux 5.14.
  const std::size_t before = reinterpret_cast<std::uintptr_t>(memory) % page_bytes();
  return ::madvise(memory - before, before + bytes, kPopulateWrite) == 0 || errno == EINVAL;
}

}  // namespace infeed
