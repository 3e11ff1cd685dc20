"""Checks of arguments' types. Their values are checked natively, for C++ and Python alike."""

import numbers
import operator
import os
from typing import Any

import numpy as np

from infeed._core.errors import ConfigError


def refuse(name: str, wanted: str, value: object) -> ConfigError:
    shown = repr(value)
    return ConfigError(f"{name} must be {wanted}, not {shown[:200]}.")


def integer(name: str, value: Any, bits: int = 64) -> int:
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None:
        raise refuse(name, "a whole number", value)
    if number.bit_length() >= bits:
        raise refuse(name, f"a whole number below 2**{bits - 1}", value)
    return number


def optional_integer(name: str, value: Any, bits: int = 64) -> int | None:
    return None if value is None else integer(name, value, bits)


def seed(value: Any) -> int:
    return integer("seed", value, bits=65) % 2**64


def real(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise refuse(name, "a number", value)
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise refuse(name, "True or False", value)
    return bool(value)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise refuse(name, "a string", value)
    return value


def character(name: str, value: Any) -> str:
    if not isinstance(value, str) or len(value) != 1 or not value.isascii():
        raise refuse(name, "one ASCII character", value)
    return value


def column(name: str, value: Any) -> str:
    """A column's name, which is a number for the items of a tuple."""
    return str(value) if isinstance(value, numbers.Integral) else text(name, value)


def columns(name: str, value: Any) -> list[str]:
    return [column(name, item) for item in listed(value)]


def path(name: str, value: Any) -> str:
    """Absolute, so that it holds after a change of folder or in another process."""
    if not isinstance(value, str | bytes | os.PathLike) or not os.fspath(value):
        raise refuse(name, "a path", value)
    expanded = os.path.expanduser(os.fsdecode(value))
    return (
        expanded
        if os.path.isabs(expanded) or "://" in expanded
        else os.path.join(os.getcwd(), expanded)
    )


def listed(value: Any) -> list[Any]:
    """The items of a list, tuple, array or tensor, or else the one value."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple) else [value]


def choice(name: str, value: Any, enum: Any) -> Any:
    """The member of a native enum that `value` names."""
    if not isinstance(value, str) or value not in enum.__members__:
        raise refuse(name, " or ".join(map(repr, enum.__members__)), value)
    return enum[value]


def dtype(value: Any, enum: Any) -> Any:
    """The same from a string, or a type of NumPy, ml_dtypes, JAX or torch."""
    try:
        name = np.dtype(value).name
    except TypeError:
        name = str(value).removeprefix("torch.")
    return choice("dtype", name, enum)
