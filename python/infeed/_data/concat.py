import bisect
import itertools
from collections.abc import Iterable
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._data.dataset import Dataset
from infeed._data.objects import ObjectRecords


def concat(datasets: Iterable[Dataset]) -> Dataset:
    """The records of several data sets, end to end, as one. Nothing is copied.

    A column that some of them lack is None in their records. Classes are matched by name and
    numbered anew, so take their numbers from the result's `classes`.
    """
    is_many = isinstance(datasets, Iterable) and not isinstance(datasets, str | Dataset)
    parts = list(datasets) if is_many else []
    if not is_many or not all(isinstance(part, Dataset) for part in parts):
        wanted = "a list of data sets from infeed.open()"
        raise arguments.refuse("concat()'s argument", wanted, datasets)
    native = _native.concat([part._native for part in parts])
    recipe = concat, (parts,)
    keys = {name: key for part in parts for name, key in part._object_columns.items()}
    if not keys:
        return Dataset(native, recipe)
    joined = _JoinedObjects(parts, Dataset(native, recipe), list(keys.values()))
    is_staged = all(part._objects.identity for part in parts if part._objects is not None)
    objects = ObjectRecords(joined, parallel=True, stage=is_staged)  # Each part has its own lock.
    return Dataset(native.without_columns(list(keys)), recipe, objects)


class _JoinedObjects:
    """The columns that any of the parts gets from a Python object."""

    def __init__(self, parts: list[Dataset], native: Dataset, keys: list[Any]) -> None:
        self._parts, self._native, self._keys = parts, native, keys
        self._firsts = [0, *itertools.accumulate(map(len, parts))]

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, record: int) -> dict[Any, Any]:
        number = bisect.bisect_right(self._firsts, record) - 1
        part = self._parts[number]
        values = part._read(record - self._firsts[number], list(part._object_columns.values()))
        native_names = part._native.columns()
        for key in self._keys:
            if str(key) in native_names:
                values[key] = self._native._read(record, [str(key)])[str(key)]
        return {key: values.get(key) for key in self._keys}
