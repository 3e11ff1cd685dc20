"""Parquet and Arrow files, through pyarrow, which this package's modules import."""

from typing import Any

from infeed import _native
from infeed._core import extras

FORMATS = {"parquet": "Parquet", "arrow": "Arrow"}


def read(paths: list[str], options: Any) -> Any:
    """Gives a native data set. `options` are the native ones of `open`."""
    found = _native.columnar_files(paths, options)
    extras.require("pyarrow", FORMATS[found.format()])
    from infeed._data.columnar import unpack

    return unpack.read(found, options)


def open_corpus(options: Any, format: str, sources: list[Any]) -> Any:
    """What a native stream reads its files through."""
    extras.require("pyarrow", FORMATS[format])
    from infeed._data.columnar import arrow_corpus, parquet_corpus

    kind = parquet_corpus.ParquetCorpus if format == "parquet" else arrow_corpus.ArrowCorpus
    return kind(sources, options)
