"""What the trainers' callbacks report."""

from collections.abc import Callable

from infeed import _native
from infeed._loading.loader import Loader

METRIC = "input_wait"


class StallWatcher:
    def __init__(self, warn: Callable[[str], object]) -> None:
        self._warn, self._warned = warn, False

    def wait_fraction(self, loader: Loader) -> float:
        """Of the recent past. The first time that the loop has starved, it warns too."""
        stalls = _native.stall_stats(loader._binding.settled())
        if stalls.has_starved and not self._warned:
            self._warned = True
            self._warn(f"The accelerator is starving for input.\n{loader.stats()}")
        return float(stalls.wait_fraction)
