#pragma once

#include <optional>
#include <string>

namespace infeed {

struct RankInfo {
  int rank = 0;
  int world_size = 1;
  std::string origin{};  // What told of it; empty if the program did, or nothing.
};

// What the environment of torchrun, Ray Train, Slurm or MPI says, or else rank 0 of 1.
// Throws ConfigError if it makes no sense.
RankInfo launcher_rank();

// Completes what a program gave from `found`. Throws ConfigError if they do not go together.
RankInfo resolve_rank(std::optional<int> rank, std::optional<int> world_size,
                      const RankInfo& found);

// How many ranks the launcher says it started on this host.
std::optional<int> launcher_local_ranks();

}  // namespace infeed
