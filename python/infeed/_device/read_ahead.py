"""Keeps a loader's position at the batches that a framework's own queue has handed over."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

_MOST_QUEUED = 8


class ReadAhead:
    """Of one pass. `handed` gives the number of the last batch that has left the queue."""

    def __init__(self, native: Any, handed: Callable[[], int]) -> None:
        self._native, self._handed = native, handed
        self._lock = threading.Lock()
        self._start = self._latest = native.bookmark()
        self._after: dict[int, tuple[int, int, int | None]] = {}

    def numbered(self, batches: Iterator[Any], numbers: Iterator[int]) -> Iterator[tuple[int, Any]]:
        for number in numbers:
            with self._lock:
                batch = next(batches, None)
                if batch is None:
                    return
                self._latest = self._native.bookmark()
                kept = list(self._after.items())[-_MOST_QUEUED:]
                self._after = dict([*kept, (number, self._latest)])
            yield number, batch

    def step(self) -> int:
        """That a state holds. A first batch may be a peek, which leaves the bookmark as it was."""
        bookmark = self._after.get(self._handed())
        if bookmark is None:
            return int(self._start[0])
        return bookmark[1] + 1 if bookmark == self._start else bookmark[0]

    def take_back(self) -> None:
        """Moves the loader to before the batches that are still in the queue."""
        with self._lock:
            bookmark = self._after.get(self._handed(), self._start)
            if bookmark != self._latest:
                self._native.set_bookmark(*bookmark)
