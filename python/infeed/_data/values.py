"""From the objects that programs hold to the values that native code reads."""

import io
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from infeed import _native
from infeed._core import arguments


def _holds_numbers(array: Any) -> bool:
    return bool(array.dtype.name in _native.DType.__members__)


def _is_pillows(value: Any) -> bool:
    return hasattr(value, "getbands")


def _to_array(value: Any) -> Any:
    if _is_pillows(value):
        return np.asarray(value if value.mode in ("L", "I", "RGB") else value.convert("RGB"))
    if hasattr(value, "detach"):  # A torch tensor.
        value = value.detach().cpu()
        if str(value.dtype) == "torch.bfloat16":
            import ml_dtypes

            return value.float().numpy().astype(ml_dtypes.bfloat16)
        return value.numpy()
    return np.asarray(value)


def plain(value: Any) -> Any:
    """A contiguous array of numbers, or else something made of Python's own types."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping):
        return dict(value)
    if _is_pillows(value) and value.mode in ("1", "P", "I;16", "I;16B"):
        # No array holds both the colours that an Image wants and the labels that a Mask does.
        value.save(file := io.BytesIO(), "PNG", bits=8, compress_level=1)
        return file.getvalue()
    array = _to_array(value)
    if array.dtype.kind in "mM":
        array = array.astype(np.int64)
    if _holds_numbers(array):
        return np.require(array, array.dtype.newbyteorder("="), "C")
    items = array.tolist()
    if isinstance(items, list | str | bytes):
        return items
    if type(value).__name__ in ("NAType", "NaTType"):  # What pandas has for a missing value.
        return None
    raise arguments.refuse(
        "A value", "a number, text, bytes, an array, or a list or dict of those", value
    )


def column_of(name: str, values: Any) -> Any:
    """A native data set of one column. An array of numbers is not copied."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise arguments.refuse(f"The column {name!r}", "a list or an array", values)
    if hasattr(values, "to_pylist"):
        values = values.to_pylist()
    if not hasattr(values, "__array__"):
        values = list(values)
        if not values or not all(isinstance(value, int | float) for value in values):
            return _native.from_values(name, values)
    values = plain(values)
    if isinstance(values, np.ndarray) and values.ndim > 0:
        return _native.from_array(name, values)
    return _native.from_values(name, arguments.listed(values))
