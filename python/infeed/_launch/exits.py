"""Tells why a rank's process has ended."""

import contextlib
import signal
from pathlib import Path

from infeed import _native


def counter(path: str, key: str) -> int:
    """From one of the kernel's files of names and numbers; zero if it is not there."""
    with contextlib.suppress(OSError):
        for line in Path(path).read_text().splitlines():
            if line.startswith(key):
                return int(line.split()[1])
    return 0


def peak_bytes(pid: int) -> int:
    return counter(f"/proc/{pid}/status", "VmHWM") << 10


class ExitDiagnosis:
    """Make it before the ranks start."""

    def __init__(self) -> None:
        self._available = _native.available_memory()
        self._oom_kills = counter("/proc/vmstat", "oom_kill")

    def ran_out_of_memory(self, code: int) -> bool:
        return code == -signal.SIGKILL and counter("/proc/vmstat", "oom_kill") > self._oom_kills

    def explain(self, code: int, crash_log: str, own_peak: int, all_peaks: int) -> str:
        """Of a process that raised no exception. It follows the rank's name."""
        if code >= 0:
            return (
                f"exited with the status {code} and no exception, "
                "as os._exit() or a library's exit() does."
            )
        name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
        message = f"was killed by {name} ({signal.strsignal(-code)})."
        if -code != signal.SIGKILL:
            return f"{message}\n\n{crash_log}".strip()
        sure = self.ran_out_of_memory(code)
        cause = "The kernel ran out of memory" if sure else "Often a memory limit sends that"
        return (
            f"{message} {cause}. It had used up to {own_peak / 2**20:,.0f} MiB and all ranks up "
            f"to {all_peaks / 2**20:,.0f} MiB, counting shared memory for each, of "
            f"{self._available / 2**20:,.0f} MiB that were available. "
            "Use fewer ranks, a smaller batch or a smaller `stage`."
        )
