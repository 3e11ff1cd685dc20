"""What python/native/python_corpus.cc asks of the files of a stream that pyarrow reads.

The order of a stream's records rests on its segments and on its chunks' sizes and weights, so those
must never change.
"""

import abc
import atexit
import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, NamedTuple

import pyarrow

from infeed._core.errors import DataError, Error
from infeed._data import tables
from infeed._data.columnar import files

CHUNK_BYTES = 2 << 20
SAMPLED_ROWS = 256


class Segment(NamedTuple):
    """A range of a file's bytes, to be cut into equal runs."""

    file: int
    begin: int
    end: int
    runs: int
    weight: int


class Rows(NamedTuple):
    """A chunk."""

    path: str
    first: int
    size: int
    weight: int
    data: Any = None  # A native data set of the columns in use.


# What reads a run, and each of its chunks with whether that is the last.
Opened = tuple[files.Reader, Iterator[tuple[Rows, bool]]]


class Corpus(abc.ABC):
    """`path` and `schema` are those of the first file that has rows."""

    path: str
    schema: Any
    sample: Rows
    segments: list[Segment]
    least_chunk = 0

    def __init__(self, sources: list[Any], options: Any) -> None:
        self.sources, self.options = sources, options
        self.numbers = [number for number, source in enumerate(sources) if source.size() > 0]
        self._sampled: dict[int, Any] = {}

    @property
    def header(self) -> Any:
        return tables.from_arrow(self.schema.empty_table())

    def sample_of(self, column: int) -> Any:
        return self._sampled.setdefault(column, self._read_sample(self.schema.names[column]))

    def open(self, *arguments: Any) -> "Run":
        return Run(lambda: self._open(*arguments))

    @abc.abstractmethod
    def _read_sample(self, name: str) -> Any: ...

    @abc.abstractmethod
    def _open(
        self, file: int, begin: int, end: int, skip: int, names: list[str], fetcher: Any
    ) -> Opened:
        """The run of those bytes, after its first `skip` rows. `fetcher` is None if it is local."""

    def no_records(self) -> DataError:
        return DataError(f"{self.sources[0].path()}: there are no records. Check the files.")


def native_rows(batches: list[Any], names: list[str]) -> Any:
    if not names or not batches:
        return None
    table = pyarrow.Table.from_batches([batch.select(names) for batch in batches])
    return tables.from_arrow(table.replace_schema_metadata())


class Run:
    """It opens its file on a thread of its own, since a lane opens many runs at once."""

    def __init__(self, open_file: Callable[[], Opened]) -> None:
        self.has_ended, self.storage_seconds = False, 0.0
        self._opened: Future[Opened] = Future()
        threading.Thread(target=self._open, args=(open_file,), daemon=True).start()

    def _open(self, open_file: Callable[[], Opened]) -> None:
        try:
            with _in_pyarrow():
                self._opened.set_result(open_file())
        except BaseException as error:
            self._opened.set_exception(error)

    def next(self) -> Rows:
        start = time.perf_counter()
        reader, chunks = self._opened.result()
        self.storage_seconds += time.perf_counter() - start - reader.seconds
        with _in_pyarrow():
            rows, self.has_ended = next(chunks)
        self.storage_seconds += reader.seconds
        return rows


# Python ends its daemon threads by force, which aborts the process if one is inside pyarrow.
_busy: set[int] = set()
_is_ending = threading.Event()


@contextlib.contextmanager
def _in_pyarrow() -> Iterator[None]:
    _busy.add(threading.get_ident())
    try:
        if _is_ending.is_set():
            raise Error("Python is ending.")
        yield
    finally:
        _busy.discard(threading.get_ident())


@atexit.register
def _leave_pyarrow() -> None:
    _is_ending.set()
    deadline = time.monotonic() + 5
    while _busy and time.monotonic() < deadline:
        time.sleep(0.005)


os.register_at_fork(after_in_child=_busy.clear)
