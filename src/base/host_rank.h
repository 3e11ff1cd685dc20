#pragma once

namespace infeed {

struct HostRank {
  int number = 0;
  int hosts = 1;
};

// Which of a job's hosts this is, by its launcher's environment.
HostRank host_rank();

}  // namespace infeed
