"""Recognizes other libraries' objects, without importing those."""

from typing import Any


def name_in(library: str, item: Any) -> str | None:
    """If it is the library's own, and not a subclass that may do anything."""
    kind = type(item)
    return kind.__name__ if kind.__module__.startswith(f"{library}.") else None


def derives_from(library: str, name: str, item: Any) -> bool:
    return any(
        kind.__name__ == name and kind.__module__.startswith(library) for kind in type(item).__mro__
    )


def is_albumentations(item: Any) -> bool:
    return any(derives_from("albumentations", n, item) for n in ("BasicTransform", "BaseCompose"))
