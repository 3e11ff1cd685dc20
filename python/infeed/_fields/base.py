import abc
from typing import Any

import numpy as np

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
    """From a string, or a type of NumPy, ml_dtypes, JAX or torch."""
    if dtype is None:
        return None
    try:
        name = np.dtype(dtype).name
    except TypeError:
        name = str(dtype).removeprefix("torch.")
    return arguments.choice("dtype", name, _native.DType)
