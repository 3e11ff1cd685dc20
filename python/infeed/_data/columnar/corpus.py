"""What python/native/python_corpus.cc asks of the files of a stream that pyarrow reads.

The order of a stream's records rests on its segments and on its chunks' sizes and weights, so those
must never change.
"""

import abc
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow

from infeed._core.errors import DataError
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

    @abc.abstractmethod
    def _read_sample(self, name: str) -> Any: ...

    @abc.abstractmethod
    def open(
        self, file: int, begin: int, end: int, skip: int, names: list[str], fetcher: Any
    ) -> "Run":
        """The run of those bytes, after its first `skip` rows. `fetcher` is None if it is local."""

    def no_records(self) -> DataError:
        return DataError(f"{self.sources[0].path()}: there are no records. Check the files.")


def native_rows(batches: list[Any], names: list[str]) -> Any:
    if not names or not batches:
        return None
    table = pyarrow.Table.from_batches([batch.select(names) for batch in batches])
    return tables.from_arrow(table.replace_schema_metadata())


class Run:
    def __init__(self, reader: files.Reader, chunks: Iterator[tuple[Rows, bool]]) -> None:
        """Each chunk comes with whether it is the last."""
        self.reader, self._chunks, self.has_ended = reader, chunks, False

    def next(self) -> Rows:
        rows, self.has_ended = next(self._chunks)
        return rows
