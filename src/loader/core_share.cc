#include "loader/core_share.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "loader/launcher.h"

namespace infeed {

CoreShare::CoreShare(int rank, int world_size) : rank_(rank), world_size_(world_size) {
  // A rank that reads everything may still be one of several on the host.
  announced_ranks_ = launcher_local_ranks().value_or(1);
  if (world_size == 1) return;
  registry_.emplace(Registration{.rank = rank,
                                 .world_size = world_size,
                                 .affinity = static_cast<std::int64_t>(affinity_.identity)});
}

HostShare CoreShare::look() {
  std::set<std::int64_t> local{rank_};
  std::set<std::int64_t> on_these_cores{rank_};
  if (registry_) {
    registry_->refresh();
    for (const Registration& registration : registry_->others()) {
      if (registration.world_size != world_size_) continue;
      local.insert(registration.rank);
      if (registration.affinity == static_cast<std::int64_t>(affinity_.identity))
        on_these_cores.insert(registration.rank);
    }
  }
  // A launcher that pins its ranks has divided the cores already.
  const bool pinned = affinity_of(::getppid()).identity != affinity_.identity;
  const int local_ranks = std::max(static_cast<int>(local.size()), announced_ranks_);
  int cores = affinity_.cores /
              std::max(static_cast<int>(on_these_cores.size()), pinned ? 1 : announced_ranks_);
  if (quota_) cores = std::min(cores, static_cast<int>(*quota_ / local_ranks));
  return {std::max(cores, 1), local_ranks};
}

}  // namespace infeed
