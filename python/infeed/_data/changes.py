"""The arguments of `rename` and `filter`, which data sets and streams share."""

from collections.abc import Iterable, Mapping
from typing import Any

from infeed._core import arguments


def new_names(names: Any) -> dict[str, str]:
    if not isinstance(names, Mapping):
        raise arguments.refuse("rename()'s argument", "a dict from old names to new ones", names)
    return {
        arguments.column("A column's name", old): arguments.text("A column's new name", new)
        for old, new in names.items()
    }


def choices(one_of: Any) -> list[Any] | None:
    if isinstance(one_of, Iterable) and not isinstance(one_of, str | bytes):
        return list(one_of)
    return None if one_of is None else [one_of]
