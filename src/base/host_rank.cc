#include "base/host_rank.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/environment.h"
#include "base/slurm.h"

namespace infeed {

HostRank host_rank() {
  // Those of torchrun, which infeed.pod sets too; of Slurm; and of TPUs on GKE.
  constexpr std::array<std::pair<const char*, const char*>, 3> kLaunchers{
      {{"GROUP_RANK", "GROUP_WORLD_SIZE"},
       {"SLURM_NODEID", "SLURM_STEP_NUM_NODES"},
       {"TPU_WORKER_ID", "TPU_WORKER_HOSTNAMES"}}};
  for (const auto& [own, all] : kLaunchers) {
    if (std::string_view(own).starts_with("SLURM") &&
        slurm_terminal() == SlurmTerminal::kUnderShell)
      continue;
    const int number = whole_text_as<int>(variable({own}).value_or("")).value_or(-1);
    const std::string count_or_names = variable({all}).value_or("");
    const auto names = static_cast<int>(std::ranges::count(count_or_names, ',')) + 1;
    const int hosts = whole_text_as<int>(count_or_names).value_or(names);
    if (!count_or_names.empty() && number >= 0 && number < hosts) return {number, hosts};
  }
  return {};
}

}  // namespace infeed
