#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/descriptor.h"
#include "staging/shared_memory.h"

namespace infeed {

// What a loader, or one of its staged columns, tells the rest of the host about itself.
struct Registration {
  std::int64_t area = 0;    // The identity of its area, if it has one,
  std::int64_t budget = 0;  // the size that it was given for it, or zero,
  std::int64_t bytes = 0;   // and the bytes in it, when this registration last looked.
  std::int64_t rank = 0;
  std::int64_t world_size = 0;
  std::int64_t affinity = 0;
};

// The registrations of all of a user's loaders on the host. A registration is open for as long as
// its owner holds a file lock, which the kernel drops however the owner ends.
//
// Where there is no shared memory, or its lines are all taken, a registry sees no other
// registrations. One thread at a time.
class HostRegistry {
 public:
  explicit HostRegistry(const Registration& own);

  void set_bytes(std::int64_t bytes);

  // Finds out whose registrations are open, at a system call for each.
  void refresh();

  // The present figures of the other registrations that were open at the last refresh.
  std::vector<Registration> others() const;

 private:
  std::unique_ptr<SharedMemory> memory_;
  Descriptor locks_;
  int own_line_ = -1;
  std::vector<int> open_lines_;
};

}  // namespace infeed
