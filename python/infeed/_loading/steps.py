import os
import threading
from collections.abc import Callable
from typing import Any

from infeed._loading.binding import Binding


class Steps:
    """A loader's iterator. It is no generator, since one that has raised is finished.

    `begin` starts the steps of a native loader, and `next_batch` takes one of those or gives None.
    """

    def __init__(
        self, binding: Binding, begin: Callable[[Any], Any], next_batch: Callable[[Any], Any]
    ) -> None:
        self._binding, self._begin, self._next_batch = binding, begin, next_batch
        self._native: Any = None
        self._steps: Any = None
        self._locks: dict[int, threading.Lock] = {}  # By process: a fork may copy a held lock.

    def __iter__(self) -> "Steps":
        return self

    def __next__(self) -> Any:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            native = self._binding.settled()
            if native is not self._native:
                self._native, self._steps = native, self._begin(native)
            batch = self._next_batch(self._steps)
        if batch is None:
            raise StopIteration
        return batch
