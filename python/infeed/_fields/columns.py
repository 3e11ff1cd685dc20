import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from infeed import _native
from infeed._core import arguments, structure
from infeed._core.errors import ConfigError
from infeed._fields.base import ColumnField, Field, class_names, native_dtype


@dataclasses.dataclass(frozen=True)
class Label(ColumnField):
    """The class number, as int64. Whole numbers, as text too, are kept; fractions are refused.

    With `classes`, each name gets its index in that list. Give a validation set the training
    set's, so that a class that it lacks does not shift the numbers.

    With `multi`, a record has any number of classes, in a list or in text with a `separator`, and
    the field gives float32 `[batch, classes]`. By default the classes are the column's, sorted.
    """

    column: str | int = "label"
    _: dataclasses.KW_ONLY
    classes: Sequence[str] | None = None
    multi: bool = False
    separator: str | None = None

    def _columns(self) -> list[str]:
        return [arguments.column("Label's column", self.column)]

    def _to_native(self) -> Any:
        return _native.Label(
            *self._columns(),
            class_names("Each of Label's classes", self.classes),
            arguments.flag("multi", self.multi),
            None if self.separator is None else arguments.text("separator", self.separator),
        )


@dataclasses.dataclass(frozen=True)
class Array(ColumnField):
    """Numbers from one column, or from several side by side.

    Args:
        dtype: By default the column's own. Of text, JSON and columns that differ, it is int64 if
            all the numbers are whole, and otherwise float32, or float64 where that would round
            whole numbers of a typed column. A number that it cannot hold is refused.
        shape: Reshapes each row's numbers. By default all must have the first one's shape.
        pad_to: Fills the first dimension up with `pad_value`. A longer row is refused.
        missing: Stands for a missing or empty value, which is otherwise refused.
    """

    columns: str | int | Sequence[str | int]
    _: dataclasses.KW_ONLY
    dtype: Any = None
    shape: int | Sequence[int] | None = None
    pad_to: int | None = None
    missing: float | None = None
    pad_value: float = 0

    def _columns(self) -> list[str]:
        return arguments.columns("Array's columns", self.columns)

    def _to_native(self) -> Any:
        sides = None if self.shape is None else arguments.listed(self.shape)
        return _native.Array(
            self._columns(),
            native_dtype(self.dtype),
            None if sides is None else [arguments.integer("Array's shape", side) for side in sides],
            arguments.optional_integer("pad_to", self.pad_to),
            None if self.missing is None else arguments.real("missing", self.missing),
            arguments.real("pad_value", self.pad_value),
        )


@dataclasses.dataclass(frozen=True)
class Apply(Field):
    """Whatever fixed-shape arrays `fn(record, rng)` returns: one, or a tuple or dict of them.

    `record` is a dict of the raw values of `columns`, by default of all. `rng` is a NumPy
    generator keyed by the seed, the epoch and the record. It runs on Python threads. With
    `outputs`, which name the items of its tuple or dict, it unpacks among other fields.
    """

    fn: Callable[[dict[Any, Any], np.random.Generator], Any]
    columns: str | int | Sequence[str | int] | None = None
    _: dataclasses.KW_ONLY
    outputs: Sequence[str] | None = None
    prefix: str = ""

    def __post_init__(self) -> None:
        if not callable(self.fn):
            raise arguments.refuse("Apply's fn", "a function of a record and a generator", self.fn)
        if self.outputs is not None:
            names = tuple(arguments.text("Each output", n) for n in arguments.listed(self.outputs))
            object.__setattr__(self, "outputs", names)

    def keys(self) -> list[str]:
        if self.outputs is None:
            raise ConfigError("An Apply unpacks only if it has names. Give it outputs=[...].")
        return [arguments.text("prefix", self.prefix) + name for name in self.outputs]

    def __getitem__(self, key: str) -> "ApplyPart":
        if self.outputs is None or key not in self.keys():
            raise KeyError(key)
        return ApplyPart(self, key)


@dataclasses.dataclass(frozen=True, eq=False)
class ApplyPart(Field):
    """One output of an `Apply`, whose other parts share its call."""

    apply: Apply
    key: str


@dataclasses.dataclass(frozen=True)
class Index(ColumnField):
    """The row's record number, as int64; -1 in a row that does not count. A stream has none."""

    def _to_native(self) -> Any:
        return _native.Index(isinstance(self, RowNumber))


class RowNumber(Index):
    """The adapters' own Index, which counts rows where those are not a data set's records."""


@dataclasses.dataclass(frozen=True)
class DatasetIndex(ColumnField):
    """The position of the row's part in a blend, as int64."""

    def _to_native(self) -> Any:
        return _native.DatasetIndex()


@dataclasses.dataclass(frozen=True)
class Valid(ColumnField):
    """Whether the row counts; false for padding and in place of a skipped record."""

    def _to_native(self) -> Any:
        return _native.Valid()


def with_classes(fields: Any, data: Any, classes: Sequence[str] | None) -> Any:
    """For a validation set, whose own classes may be fewer than the training set's `classes`."""
    if classes is None or data.classes in (None, list(classes)):
        return fields
    return structure.map_leaves(
        lambda leaf: (
            dataclasses.replace(leaf, classes=classes)
            if isinstance(leaf, Label) and leaf.classes is None
            else leaf
        ),
        fields,
    )
