"""Keeps the steps after the one last taken on their way to the device, across epochs too."""

import os
import threading
import time
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from infeed import _native
from infeed._core import structure
from infeed._core.errors import DataError
from infeed._device.background import Background
from infeed._device.uploader import Uploader


class _Uploaded(NamedTuple):
    arrays: Any
    records: Any
    copying_share: float  # Of the time that it took.


def _fetch(native: Any, uploader: Uploader, step: int) -> _Uploaded | BaseException:
    """A fault in the step's data is returned. What it raises may not happen again on a retry."""
    start = time.perf_counter()
    fetched = _native.fetch(native, step)
    try:
        *arrays, records = fetched.arrays()
    except BaseException as error:
        return error
    made = time.perf_counter()
    try:
        uploaded = uploader.upload(arrays)
    except DataError as error:
        return error
    end = time.perf_counter()
    return _Uploaded(uploaded, records, (end - made) / (end - start) if uploader.copies else 0)


class Prefetcher:
    def __init__(self, native: Any, uploader: Uploader, shape: Any, depth: int) -> None:
        self.native, self.uploader, self.pid = native, uploader, os.getpid()
        self._lock = threading.Lock()
        self._shape, self._depth = shape, depth
        self._background = Background() if uploader.copies and depth > 0 else None
        self._ahead: dict[int, Future[Any]] = {}

    def next(self, steps: Any, seen: list[Any] | None) -> Any:
        """The next batch of these native steps, or None at their end."""
        self.uploader.end_step()
        with self._lock:
            result = _native.advance(steps, partial(self._deliver, seen))
        if isinstance(result, BaseException):
            try:
                raise result
            finally:
                result = None  # Or its traceback would hold this frame, and so the loader.
        return result

    def to_batch(self, uploaded: Any) -> Any:
        return structure.fill(self._shape, self.uploader.receive(uploaded))

    def _deliver(self, seen: list[Any] | None, step: int) -> tuple[Any, int, float, float]:
        uploaded, waited = self._take(step)
        if isinstance(uploaded, BaseException):
            return uploaded, 0, 0, 0
        batch = self.to_batch(uploaded.arrays)
        if seen is not None:
            seen.append(uploaded.records)
        transfer = waited * uploaded.copying_share
        return batch, uploaded.records.size, waited - transfer, transfer

    def _take(self, step: int) -> tuple[_Uploaded | BaseException, float]:
        """Also gives how long it was waited for."""
        start = time.perf_counter()
        if self._background is None:
            return _fetch(self.native, self.uploader, step), time.perf_counter() - start
        wanted = range(step, step + self._depth + 1)
        for stale in [other for other in self._ahead if other not in wanted]:
            self._ahead.pop(stale).cancel()
        for other in wanted:
            if other not in self._ahead:
                fetch = partial(_fetch, self.native, self.uploader, other)
                self._ahead[other] = self._background.submit(fetch)
        future = self._ahead.pop(step)
        ready = future.done()
        return future.result(), 0 if ready else time.perf_counter() - start
