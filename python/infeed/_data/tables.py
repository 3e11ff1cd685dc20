"""Tables in memory, read through the Arrow C interface without a copy."""

import json
import sys
from typing import Any

import numpy as np

from infeed import _native
from infeed._core.errors import ConfigError
from infeed._data import values


def _is_a(source: Any, module: str, name: str) -> bool:
    """Without importing the module, which its objects could not exist without."""
    return module in sys.modules and isinstance(source, getattr(sys.modules[module], name, ()))


def native_table(source: Any) -> Any:
    """The native data set of a table, or None if `source` is none."""
    if _is_a(source, "datasets", "DatasetDict"):
        raise ConfigError(f"This is a dict of the splits {list(source)}. Open one of them.")
    if _is_a(source, "datasets", "Dataset"):
        return None if source.format["type"] == "custom" else _from_hugging_face(source)
    if _is_a(source, "pandas", "DataFrame"):
        return _from_pandas(source)
    if hasattr(source, "__arrow_c_stream__"):
        return from_arrow(source)
    if hasattr(source, "__arrow_c_array__") and "pyarrow" in sys.modules:
        return from_arrow(sys.modules["pyarrow"].table(source))
    return None


def from_arrow(table: Any) -> Any:
    return from_files(table, "arrow", [], [getattr(table, "schema", None)])


def from_files(table: Any, format: str, files: list[tuple[str, int]], schemas: list[Any]) -> Any:
    """`files` has each one's name and count of rows. Each schema may name classes of its own."""
    named = list(map(class_names, schemas))
    columns = {column for own in named for column in own}
    classes = {column: [own.get(column, []) for own in named] for column in columns}
    options = _native.ArrowOptions(format, files, classes)
    return _native.from_arrow(table.__arrow_c_stream__(), options)


def class_names(schema: Any) -> dict[str, list[str]]:
    """Those that Hugging Face keeps in a table's metadata, in its Parquet files too."""
    metadata = getattr(schema, "metadata", None) or {}
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    return {
        name: list(map(str, feature["names"]))
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def _from_hugging_face(source: Any) -> Any:
    """After a select, a shuffle or a split, its table still has all the rows."""
    native = from_arrow(source.data.table.select(source.column_names))
    if source._indices is None:
        return native
    return native.select(source._indices.column(0).to_numpy().astype(np.int64))


def _from_pandas(frame: Any) -> Any:
    names = [str(name) for name in frame.columns]
    if not names or len(set(names)) < len(names):
        raise ConfigError(
            f"The frame has the columns {names}. Give it some, each with its own name."
        )
    first, *others = map(_from_series, names, (series for _, series in frame.items()))
    return first.with_columns(others)


def _from_series(name: str, series: Any) -> Any:
    """Column by column, since Arrow cannot hold every object that a frame can."""
    try:
        import pyarrow

        return from_arrow(pyarrow.table({name: pyarrow.array(series)}))
    except (ImportError, ValueError, TypeError, NotImplementedError):
        return values.column_of(name, series.to_numpy())
