"""Users' Python that runs for each row: an object's `__getitem__`, and Apply fields."""

import contextlib
import time
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from infeed import _native
from infeed._core import arguments, structure
from infeed._core.errors import ConfigError, Error
from infeed._data import values as _values
from infeed._data.dataset import Dataset
from infeed._fields.columns import Apply

_MOST_PROBED = 16
_NOTE = "infeed was reading"


class Applied:
    """An Apply field, with the shape of what its function returns."""

    def __init__(self, data: Dataset, field: Apply, number: int) -> None:
        self._field, self._number = field, number
        names = (
            None if field.columns is None else arguments.columns("Apply's columns", field.columns)
        )
        self.keys = (
            data.columns if names is None else [data._find_column(n, "Apply") for n in names]
        )
        # The function gets each column under the name that it asked for.
        self._asked = self.keys if field.columns is None else arguments.listed(field.columns)
        self.shape = structure.map_leaves(lambda _: None, self._probe(data), _is_array)
        title = f"Apply({getattr(field.fn, '__name__', 'fn')}) #{number + 1}"
        self.columns = [
            f"{title}, result {i + 1}" for i in range(len(structure.leaves(self.shape)))
        ]

    def _probe(self, data: Dataset) -> Any:
        """A record that fails here is reported at the step that holds it, unless all do."""
        failures = []
        for record in range(min(len(data), _MOST_PROBED)):
            try:
                return self._call(data._read(record, self.keys), 0)
            except Exception as error:
                failures.append(_noted(error, data, record))
        raise failures[0] if failures else ConfigError("The data set has no records.")

    def _call(self, values: dict[Any, Any], key: int) -> Any:
        record = {name: values[own] for name, own in zip(self._asked, self.keys, strict=True)}
        returned = self._field.fn(record, np.random.default_rng([key, self._number]))
        names = self._field.outputs
        if names is None:
            return returned
        if isinstance(returned, Mapping) and all(name in returned for name in names):
            returned = tuple(returned[name] for name in names)
        elif not isinstance(returned, Mapping | tuple):
            returned = (returned,)
        if not isinstance(returned, tuple) or len(returned) != len(names):
            raise arguments.refuse("What Apply returns", f"a dict or a tuple of {names}", returned)
        return dict(zip(self._field.keys(), returned, strict=True))

    def results(self, values: dict[Any, Any], key: int) -> list[Any]:
        returned = self._call(values, key)
        try:
            return [_values.plain(leaf) for leaf in structure.leaves_like(self.shape, returned)]
        except (KeyError, ValueError, TypeError) as error:
            wanted = f"arrays of numbers, laid out as its first result is ({self.shape})"
            raise arguments.refuse("What Apply returns", wanted, returned) from error


def _is_array(result: Any) -> bool:
    """A list of numbers is one array, where a tuple is several."""
    return isinstance(result, list)


def is_users(error: BaseException) -> bool:
    """Whether it came from a user's code, run for some record."""
    return any(note.startswith(_NOTE) for note in getattr(error, "__notes__", ()))


def _noted(error: BaseException, data: Dataset, record: int) -> BaseException:
    if isinstance(error, StopIteration):  # It would end the epoch in silence.
        stop, error = error, RuntimeError("A data set's own code raised StopIteration.")
        error.__cause__ = stop
    if not isinstance(error, Error):
        location = data._native.streamed_location(record)
        note = f"{_NOTE} {location}." if location else f"{_NOTE} record {record}."
        error.__notes__ = [*getattr(error, "__notes__", ()), note]
    return error


class RowCode:
    """Makes columns from a data set's object and from Apply fields, with one read for all."""

    def __init__(self, data: Dataset, passed_on: list[Any], applied: list[Applied]) -> None:
        self._data, self._passed_on, self._applied = data, passed_on, applied
        self._keys = list(dict.fromkeys([*passed_on, *(key for a in applied for key in a.keys)]))

    def columns(self, identity: str) -> Any:
        """As a native data set. It does not keep this alive: users' code may hold the loader."""
        compute = weakref.WeakMethod(self._compute)

        def call(records: list[int], keys: list[int]) -> Any:
            if (method := compute()) is None:
                raise Error("The loader is closed. Build a new one.")
            return method(records, keys)

        names = [*map(str, self._passed_on), *(name for a in self._applied for name in a.columns)]
        data = self._data
        inputs = [key for key in self._keys if str(key) not in data._object_columns]
        serial = data._objects is not None and not data._objects.is_parallel
        return _native.from_code("", len(data), names, call, identity, data._native, inputs, serial)

    def _compute(self, records: list[int], keys: list[int]) -> tuple[list[Any], float]:
        objects = self._data._objects
        with contextlib.nullcontext() if objects is None else objects.turn():
            # The whole process's time, since a call may wait for the GIL or use other threads.
            start, cpu_start = time.perf_counter(), time.process_time()
            results = [self._row(record, key) for record, key in zip(records, keys, strict=True)]
            computing = (time.process_time() - cpu_start) / (time.perf_counter() - start)
        return results, 1 if objects is None else min(computing, 1)

    def _row(self, record: int, key: int) -> Any:
        try:
            values = self._data._read(record, self._keys)
            row = [values[name] for name in self._passed_on]
            row += [result for applied in self._applied for result in applied.results(values, key)]
            # Copied now, since the user's code may fill the same array for the next record.
            return [value.copy() if isinstance(value, np.ndarray) else value for value in row]
        except BaseException as error:
            return _noted(error, self._data, record)
