import os
from collections.abc import Callable, Mapping
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError, DataError, NeedsPython
from infeed._data import parquet, tables
from infeed._data import values as _values
from infeed._data.dataset import Dataset
from infeed._data.objects import ObjectRecords
from infeed._data.progress import Progress

_Checks = dict[str, Callable[[str, Any], Any]]
_CSV_OPTIONS: _Checks = {
    "delimiter": arguments.character,
    "header": arguments.flag,
    "names": arguments.columns,
    "skip_rows": arguments.integer,
    "quoting": arguments.flag,
    "decimal": arguments.character,
}
_FILE_OPTIONS: _Checks = {
    "encoding": arguments.text,
    "stage_dir": arguments.path,
    "index_dir": arguments.path,
    "max_record_bytes": arguments.integer,
    "max_expansion": arguments.real,
}


def open(source: Any, *, format: str | None = None, **options: Any) -> Dataset:
    """Opens a data set where it lies.

    Args:
        source: A file or a folder, by its path or its gs://, s3:// or http(s):// URL; a glob, a
            `{000..127}` range or a list of those; a pandas, Polars, Arrow or Hugging Face table;
            a dict of arrays or lists; or any object with `__len__` and
            `__getitem__`.
        format: "folder", "webdataset", "tfrecord", "csv", "tsv", "jsonl", "text" or "parquet".
            By default by the files' first bytes, or else by their names.
        **options: For files, `stage_dir` and `index_dir` (keep the index), `encoding`,
            `max_record_bytes` and `max_expansion`; for CSV, `names`, `header`, `delimiter`,
            `skip_rows`, `quoting` and `decimal`; for an object, `parallel` and `stage`.
            docs/data.md explains them.
    """
    if isinstance(source, Dataset):
        _refuse_options(options, (), "A data set")
        return source
    if _is_path(source) or (isinstance(source, list | tuple) and all(map(_is_path, source))):
        paths = [arguments.path("open()'s source", path) for path in arguments.listed(source)]
        _refuse_options(options, (*_CSV_OPTIONS, *_FILE_OPTIONS), "A file")
        checks = _CSV_OPTIONS | _FILE_OPTIONS
        return _open_files(
            paths, format, {k: checks[k](k, v) for k, v in options.items() if v is not None}
        )
    if format is not None:
        raise ConfigError(
            f"format is for files, and this is a {type(source).__name__}. Leave it out."
        )
    if (table := tables.native_table(source)) is not None:
        _refuse_options(options, (), "A table in memory")
        return Dataset(table, (open, (source,)))
    if isinstance(source, Mapping):
        _refuse_options(options, (), "A dict")
        return Dataset(_open_dict(source), (open, (source,)))
    if not (hasattr(source, "__len__") and hasattr(source, "__getitem__")):
        wanted = "a path, a table, a dict, or an object with __len__ and __getitem__"
        raise arguments.refuse("open()'s source", wanted, source)
    _refuse_options(options, ("parallel", "stage"), "An object")
    flags = {name: arguments.flag(name, options.get(name, False)) for name in ("parallel", "stage")}
    return _open_objects(ObjectRecords(source, **flags))


def _is_path(source: Any) -> bool:
    return isinstance(source, str | bytes | os.PathLike)


def _refuse_options(options: dict[str, Any], known: tuple[str, ...], subject: str) -> None:
    for name in options:
        if name not in known:
            others = f"Its options are {', '.join(known)}." if known else "Leave it out."
            raise ConfigError(f"{subject} has no option {name!r}. {others}")


def _open_files(
    paths: list[str], format: str | None, options: dict[str, Any], fingerprint: int | None = None
) -> Dataset:
    native_options = _native.OpenOptions()
    for name, value in options.items():
        setattr(native_options.csv if name in _CSV_OPTIONS else native_options, name, value)
    if format is not None:
        native_options.set_format(arguments.text("format", format))
    try:
        with Progress() as progress:
            native = _native.open(paths, native_options, progress)
    except NeedsPython:
        native = parquet.read(paths, native_options)
    if fingerprint not in (None, native.fingerprint()):
        raise DataError(
            f"{native.location()}: its records are not those that it had when it was pickled. "
            "Restore it, or open it again."
        )
    return Dataset(native, (_open_files, (paths, format, options, native.fingerprint())))


def _open_dict(source: Mapping[Any, Any]) -> Any:
    if not source:
        raise ConfigError("open() was given an empty dict. Give it a column.")
    first, *others = (
        _values.column_of(arguments.column("A column's name", key), values)
        for key, values in source.items()
    )
    return first.with_columns(others)


def _open_objects(objects: ObjectRecords) -> Dataset:
    counted = _native.from_code(objects.location, len(objects), [], None, "")
    return Dataset(counted, (_open_objects, (objects,)), objects)
