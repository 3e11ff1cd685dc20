"""Keeps a loader's position at the batches that a framework's own queue has handed over."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

DEPTH = 2

Bookmark = tuple[int, int, int | None]


class ReadAhead:
    """Of one pass. `handed` gives the number of the last batch that has left the queue."""

    def __init__(self, native: Any, handed: Callable[[], int]) -> None:
        self._native, self._handed = native, handed
        self._changed = threading.Condition()
        self._start: Bookmark = native.bookmark()
        self._after: dict[int, Bookmark] = {}
        self._has_ended = False

    def numbered(self, batches: Iterator[Any], numbers: Iterator[int]) -> Iterator[tuple[int, Any]]:
        try:
            while True:
                with self._changed:
                    if (batch := next(batches, None)) is None:
                        return
                    number, kept = next(numbers), list(self._after.items())[-2 * DEPTH :]
                    self._after = dict([*kept, (number, self._native.bookmark())])
                    self._changed.notify_all()
                yield number, batch
        finally:
            with self._changed:
                self._has_ended = True
                self._changed.notify_all()

    def bookmark(self) -> Bookmark:
        return self._after.get(self._handed(), self._start)

    def step(self) -> int:
        """That a state holds. A first batch may be a peek, which leaves the bookmark as it was."""
        if self._after.get(self._handed()) == self._start:
            return self._start[1] + 1
        return self.bookmark()[0]

    def take_back(self) -> None:
        """Moves the loader to before the batches in the queue, once that has stopped filling."""
        handed = self._handed()

        def queued() -> int:
            return sum(number > handed for number in self._after)

        with self._changed:
            self._changed.wait_for(lambda: self._has_ended or queued() >= DEPTH, timeout=1)
            if queued():
                self._native.set_bookmark(*self.bookmark())
