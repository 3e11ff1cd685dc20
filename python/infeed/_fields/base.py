import abc
from typing import Any

from infeed import _native
from infeed._core import arguments


class Field:
    """Turns columns into one part of a batch."""


class ColumnField(Field, abc.ABC):
    """One that native code makes by itself."""

    def __post_init__(self) -> None:
        self._to_native()  # A wrong type shows at the line that has it.

    def _columns(self) -> list[str]:
        return []

    @abc.abstractmethod
    def _to_native(self) -> Any: ...


def native_dtype(dtype: Any) -> Any:
    return None if dtype is None else arguments.dtype(dtype, _native.DType)


def class_names(name: str, classes: Any) -> list[str] | None:
    return None if classes is None else arguments.columns(name, classes)


def native_drawn_on(given: str | None) -> Any:
    return None if given is None else arguments.choice("drawn_on", given, _native.DrawnOn)
