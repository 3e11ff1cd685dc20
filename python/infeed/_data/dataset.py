import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, overload

import numpy as np

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError
from infeed._data import changes
from infeed._data import values as _values
from infeed._data.objects import ObjectRecords

# What makes a data set again in another process: a function and its arguments.
Recipe = tuple[Callable[..., "Dataset"], tuple[Any, ...]]


class Dataset:
    """A table of records, numbered from 0, from `infeed.open`. It is immutable.

    A column is found by its name, or else by one that differs only in case or padding. A dotted
    name, such as "json.caption", reaches into a nested value.
    """

    def __init__(self, native: Any, recipe: Recipe, objects: ObjectRecords | None = None) -> None:
        self._native = native
        self._recipe = recipe
        self._objects = objects  # Its columns are not among the native ones.

    def __len__(self) -> int:
        return int(self._native.size())

    def __repr__(self) -> str:
        return f"<infeed.Dataset of {len(self):,} records, columns {self.columns}>"

    def __reduce__(self) -> Recipe:
        return self._recipe

    @property
    def columns(self) -> list[Any]:
        """Their names; 0, 1 and so on for an object that gives tuples."""
        return [*self._object_columns.values(), *self._native.columns()]

    @property
    def classes(self) -> list[str] | None:
        """The names of the numbers in its label column, where the source has them."""
        return list(self._native.classes()) or None

    @overload
    def __getitem__(self, index: int) -> dict[Any, Any]: ...
    @overload
    def __getitem__(self, index: str) -> list[Any]: ...

    def __getitem__(self, index: int | str) -> Any:
        """A record's raw values by its number, or a column's by its name."""
        if isinstance(index, str):
            key = self._find_column(index, "The program")
            if str(key) not in self._object_columns:
                return self._native.column(key)
            return [self._read(record, [key])[key] for record in range(len(self))]
        record = arguments.integer("A record's number", index)
        if not -len(self) <= record < len(self):
            raise IndexError(f"There is no record {record}: the data set has {len(self):,}.")
        return self._read(record % len(self), self.columns)

    def with_column(self, name: str, values: Any) -> "Dataset":
        """With a column added or replaced, from a list or an array with a value for each record."""
        name = arguments.column("A column's name", name)
        values = (
            values
            if hasattr(values, "__len__") or not isinstance(values, Iterable)
            else list(values)
        )
        native = self._native.with_columns([_values.column_of(name, values)])
        return Dataset(native, (Dataset.with_column, (self, name, values)), self._objects)

    def select(self, indices: Iterable[int]) -> "Dataset":
        """The given records in the given order, or those where a mask of booleans is true."""
        lazy = isinstance(indices, Iterable) and not hasattr(indices, "__array__")
        records = np.asarray(list(indices) if lazy else indices)
        if records.dtype == bool and records.shape == (len(self),):
            records = np.flatnonzero(records)
        if records.ndim != 1 or (records.size and records.dtype.kind not in "iu"):
            wanted = f"record numbers, or {len(self):,} booleans"
            raise arguments.refuse("select()'s indices", wanted, indices)
        records = records.astype(np.int64)
        return Dataset(
            self._native.select(records), (Dataset.select, (self, records)), self._objects
        )

    def rename(self, names: Mapping[Any, str]) -> "Dataset":
        """With new names for some columns. A dotted old name makes a column of a nested value."""
        names = changes.new_names(names)
        keys = {self._find_column(old, "rename()"): new for old, new in names.items()}
        of_objects = {key: new for key, new in keys.items() if str(key) in self._object_columns}
        native = self._native.rename({k: new for k, new in keys.items() if k not in of_objects})
        objects = self._objects.renamed(of_objects) if self._objects is not None else None
        kept = [str(key) for key in self.columns if key not in keys]
        for new in names.values():
            if [*kept, *names.values()].count(new) > 1:
                raise ConfigError(
                    f"rename() would give two columns called {new!r}. Rename the other one too."
                )
        return Dataset(native, (Dataset.rename, (self, names)), objects)

    def filter(
        self, column: str, *, minimum: Any = None, maximum: Any = None, one_of: Any = None
    ) -> "Dataset":
        """The records whose value in a column lies within inclusive bounds, and is among `one_of`.

        It compares numbers, or texts. A record with no value never passes. It reads the column.
        """
        name = arguments.column("filter()'s column", column)
        test = _native.Filter(minimum, maximum, changes.choices(one_of))
        of_objects = str(self._find_column(name, "filter()")) in self._object_columns
        native = _values.column_of(name, self[name]) if of_objects else self._native
        return self.select(np.frombuffer(native.passing(name, test), np.int64))

    def split(
        self, fraction: float, seed: int = 0, stratify: str | None = None
    ) -> tuple["Dataset", "Dataset"]:
        """Gives `rest, part`, where `part` is a random `fraction` of the records.

        Both keep their order. With `stratify`, each value of that column is split alike.
        """
        name = "" if stratify is None else arguments.column("stratify", stratify)
        strata = _values.column_of("strata", self[name] if name else np.zeros(len(self), bool))
        sides = strata.split(arguments.real("fraction", fraction), arguments.seed(seed), "strata")
        return self._selected_as(*sides)

    def folds(
        self, k: int, *, stratify: str | None = None, groups: str | None = None, seed: int = 0
    ) -> list[tuple["Dataset", "Dataset"]]:
        """Gives `train, valid` for each of `k` folds, so that each record is in one `valid`.

        Each value of the column `stratify` is spread evenly over the folds. Records with one value
        of `groups`, such as a patient, stay in one fold. All parts keep their order.
        """
        names = {"stratify": stratify, "groups": groups}
        given = {
            key: arguments.column(key, name) for key, name in names.items() if name is not None
        }
        columns = [_values.column_of(key, self[name]) for key, name in given.items()]
        table = _values.column_of("none", np.zeros(len(self), bool)).with_columns(columns)
        used = [key if key in given else "" for key in names]
        folds = table.folds(arguments.integer("k", k, bits=32), arguments.seed(seed), *used)
        return [self._selected_as(*pair) for pair in folds]

    def _selected_as(self, *natives: Any) -> tuple["Dataset", "Dataset"]:
        first, second = (self.select(np.frombuffer(one.selection(), np.int64)) for one in natives)
        return first, second

    @functools.cached_property
    def _object_columns(self) -> dict[str, Any]:
        """Their keys by their names, but for those that have been replaced."""
        keys = self._objects.columns if self._objects is not None else []
        replaced = set(self._native.columns()) if keys else set()
        return {str(key): key for key in keys if str(key) not in replaced}

    @functools.cached_property
    def _named(self) -> Any:
        """A native data set with the names of all the columns, to search them."""
        if not self._object_columns:
            return self._native
        names = _native.from_code("", len(self), list(self._object_columns), None, "")
        return self._native.with_columns([names])

    def _find_column(self, name: str, user: str) -> Any:
        found = self._named.find_column(name, user)
        return self._object_columns.get(found, found)

    def _find_columns(self, name: str, user: str) -> list[Any]:
        """Several, for a name such as "jpg;png"."""
        return [self._object_columns.get(one, one) for one in self._named.find_columns(name, user)]

    def _read(self, record: int, keys: list[Any]) -> dict[Any, Any]:
        own = self._object_columns
        native_keys = [key for key in keys if str(key) not in own]
        values = dict(zip(native_keys, self._native.record(record, native_keys), strict=True))
        if self._objects is not None and (own_keys := [key for key in keys if str(key) in own]):
            item = self._objects.read(self._native.stored(record))
            values.update(zip(own_keys, self._objects.pick(item, record, own_keys), strict=True))
        return {key: values[key] for key in keys}
