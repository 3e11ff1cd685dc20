"""Parquet, through pyarrow, which this package's modules import."""

from typing import Any

from infeed._core import extras


def read(paths: list[str], options: Any) -> Any:
    """Gives a native data set. `options` are the native ones of `open`."""
    extras.require("pyarrow", "Parquet")
    from infeed._data.parquet import unpack

    return unpack.read(paths, options)
