#include "base/slurm.h"

#include <unistd.h>

#include <filesystem>

#include "base/environment.h"

namespace infeed {

SlurmTerminal slurm_terminal() {
  if (!variable({"SLURM_PTY_PORT"}) || variable({"SLURM_PROCID"}) != "0")
    return SlurmTerminal::kNone;
  const std::string task = variable({"SLURM_TASK_PID"}).value_or("none");
  // An `srun` that is typed into such a shell passes SLURM_PTY_PORT on, but not the terminal.
  std::error_code unknown;
  const std::string input = std::filesystem::read_symlink("/proc/" + task + "/fd/0", unknown);
  if (!unknown && !input.starts_with("/dev/pts/")) return SlurmTerminal::kNone;
  return task == std::to_string(::getpid()) ? SlurmTerminal::kTask : SlurmTerminal::kUnderShell;
}

}  // namespace infeed
