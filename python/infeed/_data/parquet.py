"""Parquet, through pyarrow.

It can be read only in large pieces, so the first process of a host unpacks it into a temporary
Arrow file, which all map. The kernel then keeps as much of that in memory as there is room for.
"""

import io
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from infeed import _native
from infeed._core import extras
from infeed._core.errors import DataError, Error, StorageError
from infeed._data import tables
from infeed._data.progress import Progress

_BYTES_PER_BATCH = 32 << 20
_BYTES_AHEAD = 64 << 20


class _Reader(io.RawIOBase):
    """A remote file, as pyarrow takes one. It reads ahead, since that asks for little at a time."""

    def __init__(self, file: Any) -> None:
        self._file, self._at = file, 0
        self._held_from, self._held = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._file.size())[whence]
        return self._at

    def read(self, size: int = -1) -> Any:
        left = max(self._file.size() - self._at, 0)
        size = left if size < 0 else min(size, left)
        if not self._held_from <= self._at <= self._held_from + len(self._held) - size:
            try:
                self._held = self._file.read(self._at, min(max(size, _BYTES_AHEAD), left))
            except StorageError as error:
                raise StorageError(f"{self._file.path()}: {error}.") from None
            self._held_from = self._at
        content = self._held[self._at - self._held_from : self._at - self._held_from + size]
        self._at += len(content)
        return content


def read(sources: list[Any], stage_dir: str | None) -> Any:
    arrow = extras.require("pyarrow", "Parquet")
    with ThreadPoolExecutor(32) as pool:
        files = list(pool.map(_name_and_rows, sources))
    versions = [(source.canonical_path(), source.version()) for source in sources]
    built = _native.build_once(
        ascii(("parquet", versions)), stage_dir, lambda fd: _unpack(sources, fd)
    )
    mapped = arrow.memory_map(f"/proc/self/fd/{built.descriptor()}").read_buffer()
    # With `built` as its owner, the host's copy stays on offer for as long as it is read here.
    content = arrow.foreign_buffer(mapped.address, mapped.size, base=(mapped, built))
    reader = arrow.ipc.open_stream(content.slice(_native.BUILT_ONCE_CONTENT))
    return tables.from_arrow(reader, "parquet", files)


def _name_and_rows(source: Any) -> tuple[str, int]:
    with _opened(source) as file:
        return os.fsencode(source.path()).decode(errors="replace"), file.metadata.num_rows


@contextmanager
def _opened(source: Any) -> Iterator[Any]:
    parquet = extras.require("pyarrow.parquet", "Parquet")
    path = source.path()
    stored = Path(path) if os.path.isabs(path) else _Reader(source)
    try:
        with parquet.ParquetFile(stored, pre_buffer=False, page_checksum_verification=True) as file:
            yield file
    except Error:
        raise
    except (OSError, ValueError, NotImplementedError) as error:
        if getattr(error, "errno", None):
            raise StorageError(
                f"{path}: {error}. Check the file, and the room in TMPDIR."
            ) from None
        message = f"{path}: the Parquet file is truncated or corrupt ({error}). Copy it again."
        raise DataError(message) from None


def _unpack(sources: list[Any], descriptor: int) -> None:
    import pyarrow as arrow

    with _opened(sources[0]) as first:
        schema = first.schema_arrow
    total, done = sum(source.size() for source in sources), 0
    with open(f"/proc/self/fd/{descriptor}", "ab") as sink, Progress() as progress:
        writer = arrow.ipc.new_stream(sink, schema)
        for source in sources:
            with _opened(source) as file:
                _check_columns(sources[0].path(), schema, source.path(), file.schema_arrow)
                rows, size = max(file.metadata.num_rows, 1), source.size()
                for batch in file.iter_batches(max(min(_BYTES_PER_BATCH * rows // size, 65536), 1)):
                    writer.write_batch(batch.select(schema.names).cast(schema))
                    done += size * len(batch) // rows
                    progress(done, total)
        writer.close()


def _check_columns(first: str, wanted: Any, path: str, found: Any) -> None:
    def columns(schema: Any) -> list[str]:
        return sorted(f"{field.name}: {field.type}".replace("large_", "") for field in schema)

    if columns(wanted) != columns(found):
        raise DataError(
            f"{first} has the columns {columns(wanted)}, but {path} has {columns(found)}. "
            "Give them the same ones, or open them apart."
        )
