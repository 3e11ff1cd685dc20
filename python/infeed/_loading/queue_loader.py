import sys
from typing import Any

from infeed import _native
from infeed._core import structure
from infeed._data.dataset import Dataset
from infeed._loading import binding, callback_threads, stats
from infeed._loading.assembly import Assembly


class QueueLoader:
    """Makes batches of the records that a program chooses, ahead of need."""

    def __init__(self, data: Dataset, fields: Any, batch_size: int) -> None:
        self._assembly = Assembly(data, fields)
        self._queue = _native.RecordQueue(len(data), batch_size)
        options = binding.native_options({"batch_size": batch_size, "world_size": 1})
        self._native = self._queue.make_loader(self._assembly.data, self._assembly.fields, options)
        _native.stall_stats(self._native)  # It joins what is staged while that is still held.

    def push(self, records: list[int], seed: int, number: int) -> int:
        """Gives their step. The other two choose its random numbers."""
        if self._assembly.runs_python:
            callback_threads.start()
        return int(self._queue.push(records, seed, number))

    def read_ahead_from(self, step: int) -> None:
        _native.read_ahead_from(self._native, step)

    def take(self, step: int) -> Any:
        try:
            return structure.fill(self._assembly.shape, _native.take(self._native, step))
        finally:
            self.forget(step)

    def forget(self, step: int) -> None:
        self._queue.forget(step)

    def stats(self) -> stats.Stats:
        return stats.from_native(self._native.stats())

    def __del__(self, finalizing: Any = sys.is_finalizing) -> None:
        # Here the GIL is released for the workers' last calls; in the native destructor it is not.
        if hasattr(self, "_native") and self._assembly.runs_python and not finalizing():
            self._native.close()
