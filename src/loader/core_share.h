#pragma once

#include <optional>

#include "base/host_limits.h"
#include "staging/host_registry.h"

namespace infeed {

struct HostShare {
  int cores;        // This rank's; at least one.
  int local_ranks;  // Of the job, on this host.
};

// Divides the host's cores among the ranks of a job that run on it. One thread at a time.
class CoreShare {
 public:
  CoreShare(int rank, int world_size);

  // Ranks are found as they start their loaders, so this is worth asking again.
  HostShare look();

 private:
  int rank_;
  int world_size_;
  Affinity affinity_ = affinity_of(0);
  std::optional<double> quota_ = HostLimits().cpu_quota();
  int announced_ranks_ = 1;
  std::optional<HostRegistry> registry_;
};

}  // namespace infeed
