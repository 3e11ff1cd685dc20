"""Opens a Parquet file wherever it lies, and names it in what goes wrong."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from infeed._core import extras
from infeed._core.errors import DataError, Error, StorageError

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


@contextmanager
def opened(source: Any, **options: Any) -> Iterator[Any]:
    parquet = extras.require("pyarrow.parquet", "Parquet")
    path = source.path()
    stored = Path(path) if os.path.isabs(path) else _Reader(source)
    with (
        naming(path),
        parquet.ParquetFile(
            stored, pre_buffer=False, page_checksum_verification=True, **options
        ) as file,
    ):
        yield file


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except MemoryError:
        raise DataError(
            f"{path}: there is not enough memory to unpack it. Write it with smaller row groups."
        ) from None
    except (OSError, ValueError, NotImplementedError) as error:
        if getattr(error, "errno", None):
            raise StorageError(
                f"{path}: {error}. Check the file, and the room in TMPDIR."
            ) from None
        message = f"{path}: the Parquet file is truncated or corrupt ({error}). Copy it again."
        raise DataError(message) from None
