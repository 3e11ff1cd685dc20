#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/descriptor.h"

namespace infeed {

struct Unmap {
  std::size_t bytes;
  void operator()(std::uint8_t* memory) const;
};

// Memory straight from the kernel: zero at first, taken only as it is touched, and returned at
// once when freed.
using Mapping = std::unique_ptr<std::uint8_t, Unmap>;

// Asks for huge pages if they could be of use. Throws std::bad_alloc.
Mapping map_private(std::size_t bytes);

// Of a file that nobody can cut short. Throws std::bad_alloc.
Mapping map_read_only(const Descriptor& file, std::size_t bytes);

inline constexpr std::size_t kHugePageBytes = 2 << 20;

// Aligned to a huge page, and left out of forked children and core dumps. Null if it fails.
Mapping map_shared(const Descriptor& file, std::size_t bytes);

// Works on shared memory even where the system gives that no huge pages by itself, which is the
// default. It does nothing on a kernel that cannot.
void make_huge_page(std::uint8_t* page);

// Takes the pages all at once, if the kernel can. Gives false if it refuses them.
bool prepare_for_writing(std::uint8_t* memory, std::size_t bytes);

}  // namespace infeed
