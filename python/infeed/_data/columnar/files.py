"""Opens a file for pyarrow wherever it lies, and names it in what goes wrong."""

import io
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow
import pyarrow.parquet

from infeed import _native
from infeed._core.errors import DataError, Error, StorageError


class Reader(io.RawIOBase):
    """A file as pyarrow takes one. Each read checks that the file is still what it was.

    It reads through `pieces` if those are given, and otherwise at least `ahead` bytes at a time.
    """

    def __init__(
        self, source: Any, pieces: Any = None, ahead: int = 0, is_streamed: bool = True
    ) -> None:
        self.is_streamed = is_streamed
        self.source, self._pieces, self._ahead = source, pieces or source, ahead
        self.seconds = 0.0  # That reading has taken.
        self._at, self._held_from, self._held = 0, 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self.source.size())[whence]
        return self._at

    def read(self, size: int = -1) -> Any:
        left = max(self.source.size() - self._at, 0)
        size = left if size < 0 else min(size, left)
        start = self._at - self._held_from
        if size > 0 and not 0 <= start <= len(self._held) - size:
            self._held_from, start = self._at, 0
            self._held = self._fetch(min(max(size, self._ahead), left))
        content = self._held[start : start + size]
        self._at += size
        if not self._ahead:
            self._held = b""
        return content

    def release_before(self, offset: int) -> None:
        if self._pieces is not self.source:
            self._pieces.go_to(offset)

    def _fetch(self, size: int) -> Any:
        start = time.perf_counter()
        try:
            return self._pieces.read(self._at, size)
        except StorageError as error:
            cause = _native.worded_for_streams(str(error)) if self.is_streamed else error
            raise StorageError(f"{self.source.path()}: {cause}.") from None
        finally:
            self.seconds += time.perf_counter() - start


@contextmanager
def parquet_file(reader: Reader, **options: Any) -> Iterator[Any]:
    with naming(reader.source.path(), "Parquet"):
        yield pyarrow.parquet.ParquetFile(
            reader, pre_buffer=False, page_checksum_verification=True, **options
        )


@contextmanager
def naming(path: str, format: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except MemoryError:
        groups = "row groups" if format == "Parquet" else "batches"
        raise DataError(
            f"{path}: there is not enough memory to unpack it. Write it with smaller {groups}."
        ) from None
    except (OSError, ValueError, NotImplementedError, pyarrow.ArrowException) as error:
        if getattr(error, "errno", None):
            raise StorageError(
                f"{path}: {error}. Check the file, and the room in TMPDIR."
            ) from None
        message = f"{path}: the {format} file is truncated or corrupt ({error}). Copy it again."
        raise DataError(message) from None
