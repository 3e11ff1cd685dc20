#include "loader/launcher.h"

#include <array>
#include <atomic>
#include <string>

#include "base/environment.h"
#include "base/fail.h"
#include "base/log.h"
#include "base/slurm.h"

namespace infeed {
namespace {

struct Launcher {
  const char* rank;
  const char* world_size;
};

// Innermost first, since srun may start torchrun. A batch script has SLURM_NTASKS too, although it
// is one process; only the tasks of srun have the step's count.
constexpr std::array<Launcher, 4> kLaunchers{{{"RANK", "WORLD_SIZE"},
                                              {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                              {"PMI_RANK", "PMI_SIZE"},
                                              {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};

// Either reading of `srun --pty` can be the wrong one, so it tells which it has taken.
bool is_typed_into_slurm_shell(int tasks) {
  const SlurmTerminal terminal = slurm_terminal();
  if (terminal == SlurmTerminal::kNone || tasks == 1) return false;
  const bool under_shell = terminal == SlurmTerminal::kUnderShell;
  if (static std::atomic<bool> told = false; !told.exchange(true)) {
    log(LogLevel::kAttention,
        under_shell ? fmt::format("This process runs in a shell from `srun --pty`, so it reads all "
                                  "of the data. If all {} tasks run it, leave --pty out.",
                                  tasks)
                    : fmt::format("This process is task 0 of {0} from `srun --pty`, so it reads "
                                  "1/{0} of the data. If it runs alone, pass world_size=1.",
                                  tasks));
  }
  return under_shell;
}

}  // namespace

RankInfo launcher_rank() {
  for (const Launcher& launcher : kLaunchers) {
    const std::string rank_text = variable({launcher.rank}).value_or("");
    const std::string size_text = variable({launcher.world_size}).value_or("");
    if (rank_text.empty() || size_text.empty()) continue;
    const int rank = whole_text_as<int>(rank_text).value_or(-1);
    const int world_size = whole_text_as<int>(size_text).value_or(0);
    if (rank < 0 || rank >= world_size) {
      fail<ConfigError>(
          "The environment has {}={} and {}={}, which is no rank of a job. Correct them, or pass "
          "rank and world_size.",
          launcher.rank, rank_text, launcher.world_size, size_text);
    }
    if (std::string_view(launcher.rank).starts_with("SLURM") &&
        is_typed_into_slurm_shell(world_size))
      return {};
    return {rank, world_size, fmt::format("{} and {}", launcher.rank, launcher.world_size)};
  }
  return {};
}

RankInfo resolve_rank(std::optional<int> rank, std::optional<int> world_size,
                      const RankInfo& found) {
  if (world_size == 1 && !rank) return {};
  if (world_size > 1 && !rank && world_size != found.world_size) {
    fail<ConfigError>(
        "world_size is {}, but the launcher started {} here. Pass rank too.", *world_size,
        found.world_size == 1 ? "no ranks" : fmt::format("a job of {}", found.world_size));
  }
  RankInfo rank_info{rank.value_or(found.rank), world_size.value_or(found.world_size),
                     rank && world_size ? "" : found.origin};
  if (rank_info.rank < 0 || rank_info.rank >= rank_info.world_size) {
    fail<ConfigError>("rank is {} and world_size is {}. Pass both, with 0 <= rank < world_size.",
                      rank_info.rank, rank_info.world_size);
  }
  return rank_info;
}

std::optional<int> launcher_local_ranks() {
  for (const char* name : {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}) {
    if (const std::optional<int> ranks = whole_text_as<int>(variable({name}).value_or(""));
        ranks > 0)
      return ranks;
  }
  return std::nullopt;
}

}  // namespace infeed
