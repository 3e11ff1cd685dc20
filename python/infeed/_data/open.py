from collections.abc import Mapping
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError, DataError, NeedsPython
from infeed._data import columnar, file_options, tables
from infeed._data import values as _values
from infeed._data.dataset import Dataset
from infeed._data.objects import ObjectRecords
from infeed._data.progress import Progress


def open(source: Any, *, format: str | None = None, **options: Any) -> Dataset:
    """Opens a data set where it lies.

    Args:
        source: A file or a folder, by its path or its gs://, s3://, hf:// or http(s):// URL; a
            glob, a `{000..127}` range or a list of those; a pandas, Polars, Arrow or Hugging Face
            table; a dict of arrays or lists; or any object with `__len__` and `__getitem__`.
        format: "folder", "webdataset", "tfrecord", "csv", "tsv", "jsonl", "text", "parquet",
            "arrow", "arrayrecord", "mds" or "tokens". By default by the files' first bytes, or else
            by their names. Annotations of boxes need "coco", "yolo" or "voc", and speech
            "librispeech", "ljspeech", "nemo", "lhotse", "kaldi" or "commonvoice".
        **options: For files, `stage_dir` and `index_dir` (keep the index), `encoding`,
            `max_record_bytes` and `max_expansion`; for CSV, `names`, `header`, `delimiter`,
            `skip_rows`, `quoting` and `decimal`; for bare ids, `dtype`; for boxes, `root`,
            `classes` and `crowds`; for speech, `root`; for an object, `parallel` and `stage`.
            docs/data.md explains them.
    """
    if isinstance(source, Dataset):
        file_options.refuse_others(options, (), "A data set")
        return source
    if file_options.are_paths(source):
        paths, checked = file_options.checked("open", source, options)
        return _open_files(paths, format, checked)
    if format is not None:
        raise ConfigError(
            f"format is for files, and this is a {type(source).__name__}. Leave it out."
        )
    if (table := tables.native_table(source)) is not None:
        file_options.refuse_others(options, (), "A table in memory")
        return Dataset(table, (open, (source,)))
    if isinstance(source, Mapping):
        file_options.refuse_others(options, (), "A dict")
        return Dataset(_open_dict(source), (open, (source,)))
    if not (hasattr(source, "__len__") and hasattr(source, "__getitem__")):
        wanted = "a path, a table, a dict, or an object with __len__ and __getitem__"
        raise arguments.refuse("open()'s source", wanted, source)
    file_options.refuse_others(options, ("parallel", "stage"), "An object")
    flags = {name: arguments.flag(name, options.get(name, False)) for name in ("parallel", "stage")}
    return _open_objects(ObjectRecords(source, **flags))


def _open_files(
    paths: list[str], format: str | None, options: dict[str, Any], fingerprint: int | None = None
) -> Dataset:
    native_options = file_options.to_native(format, options)
    try:
        with Progress() as progress:
            native = _native.open(paths, native_options, progress)
    except NeedsPython:
        native = columnar.read(paths, native_options)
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
