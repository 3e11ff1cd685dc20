#pragma once

namespace infeed {

// How this process stands to `srun --pty`, which gives a terminal to the first task of a step.
enum class SlurmTerminal {
  kNone,
  kTask,        // It is that task, as in `srun --pty python train.py`.
  kUnderShell,  // That task has started it, so it is most likely a command typed into a shell.
};

SlurmTerminal slurm_terminal();

}  // namespace infeed
