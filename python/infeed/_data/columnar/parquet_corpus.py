"""Streams Parquet files. A run is the row groups that begin in a range of a file's bytes."""

import functools
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from infeed._core.errors import DataError
from infeed._data.columnar import corpus, files, schemas
from infeed._data.columnar.corpus import Rows, Segment
from infeed._data.columnar.limits import Limits
from infeed._data.columnar.row_groups import RowGroups

_LEAST_RUN = 4 << 20
_LONG_RUN = 128 << 20

# Up to these, all the footers are read at the start, and the runs are known to the row.
_MOST_FOOTERS = 256
_MOST_FOOTER_BYTES = 16 << 20


class _Group(NamedTuple):
    number: int
    start: int
    first_row: int
    rows: int


class _Footer(NamedTuple):
    metadata: Any
    schema: Any
    groups: list[_Group]  # That have rows.


def _read_footer(source: Any) -> _Footer:
    groups, row = [], 0
    with files.parquet_file(files.Reader(source)) as file:
        for number in range(file.num_row_groups):
            group = file.metadata.row_group(number)
            if group.num_rows > 0 and group.num_columns > 0:
                start = min(max(_range_of(group.column(0))[0], 0), source.size() - 1)
                groups.append(_Group(number, start, row, group.num_rows))
                row += group.num_rows
        return _Footer(file.metadata, file.schema_arrow, groups)


def _weight_of_row(group: RowGroups) -> int:
    """pyarrow's allocator holds most of that again, in what it has freed."""
    return group.row_bytes * 7 // 4


def _range_of(chunk: Any) -> tuple[int, int]:
    start = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
    return start, start + chunk.total_compressed_size


class ParquetCorpus(corpus.Corpus):
    def __init__(self, sources: list[Any], options: Any) -> None:
        super().__init__(sources, options)
        first = next((n for n in self.numbers if _read_footer(sources[n]).groups), None)
        if first is None:
            raise self.no_records()
        self._first = source = sources[first]
        self._first_footer = footer = _read_footer(source)
        self.path, self.schema = source.path(), footer.schema
        group = self._row_group(source, footer, footer.groups[0])
        rows = min(footer.groups[0].rows, corpus.SAMPLED_ROWS, group.rows_in(corpus.CHUNK_BYTES))
        self.sample = Rows(self.path, 0, rows, rows * _weight_of_row(group))
        self._row_weight = _weight_of_row(group) + 24  # As a Chunk counts a record's place.

        footer_bytes = footer.metadata.serialized_size
        kept = min(_MOST_FOOTERS, _MOST_FOOTER_BYTES // footer_bytes + 1)
        self._footer = functools.lru_cache(kept)(lambda number: _read_footer(sources[number]))
        if len(self.numbers) <= kept:
            with ThreadPoolExecutor(32) as pool:
                self.segments = [*itertools.chain(*pool.map(self._exact_segments, self.numbers))]
        else:
            self.segments = self._guessed_segments(footer_bytes)

    def _exact_segments(self, file: int) -> list[Segment]:
        size, segments, begin, rows = self.sources[file].size(), [], 0, 0
        for group in sorted(self._footer(file).groups, key=lambda group: group.start):
            if rows and group.start - begin >= _LEAST_RUN and size - group.start >= _LEAST_RUN:
                segments.append(Segment(file, begin, group.start, 1, rows * self._row_weight))
                begin, rows = group.start, 0
            rows += group.rows
        return [*segments, Segment(file, begin, size, 1, rows * self._row_weight)] if rows else []

    def _guessed_segments(self, footer_bytes: int) -> list[Segment]:
        """By the first file. Each run reads its file's footer, and should have several groups."""
        stored, metadata = self._first.size(), self._first_footer.metadata
        group = stored // metadata.num_row_groups
        run = max(_LEAST_RUN, 16 * footer_bytes, min(8 * group, max(group, _LONG_RUN)))
        segments = []
        for file in self.numbers:
            size = self.sources[file].size()
            runs = max(size // run, 1)
            weight = size * metadata.num_rows * self._row_weight // stored // runs
            segments.append(Segment(file, 0, size, runs, max(weight, 1)))
        return segments

    def _row_group(self, source: Any, footer: _Footer, group: _Group) -> RowGroups:
        limits = Limits(source.path(), source.size(), self.options, "stream")
        with files.naming(source.path(), "Parquet"):
            return RowGroups(footer.metadata, [group.number], limits, group.first_row)

    def _read_sample(self, name: str) -> Any:
        footer, rows = self._first_footer, self.sample.size
        group = self._row_group(self._first, footer, footer.groups[0])
        batches = group.batches(files.Reader(self._first), rows, [name])
        return corpus.native_rows(_Cutter(batches, self.path).take(rows), [name])

    def open(
        self, file: int, begin: int, end: int, skip: int, names: list[str], fetcher: Any
    ) -> corpus.Run:
        source, footer = self.sources[file], self._footer(file)
        groups = [group for group in footer.groups if begin <= group.start < end]
        while groups and skip >= groups[0].rows:
            skip -= groups.pop(0).rows
        if groups:
            schemas.check_agreement(self.schema, self.path, footer.schema, source.path(), names)
        ranges = _ranges_of(footer, groups, names, source.size()) if fetcher else []
        pieces = ranges and fetcher.start(_joined(ranges), len(ranges) // len(groups) + 1)
        reader = files.Reader(source, pieces or None)
        return corpus.Run(reader, self._chunks(reader, footer, groups, skip, names))

    def _chunks(
        self,
        reader: files.Reader,
        footer: _Footer,
        groups: list[_Group],
        skip: int,
        names: list[str],
    ) -> Iterator[tuple[Rows, bool]]:
        path = reader.source.path()
        for group in groups:
            reader.release_before(group.start)
            stored = self._row_group(reader.source, footer, group)
            each = stored.rows_in(corpus.CHUNK_BYTES)
            cutter = _Cutter(stored.batches(reader, each, names), path)
            for start in range(0, group.rows, each):
                count = min(each, group.rows - start)
                batches = cutter.take(count) if names else []
                if start >= skip:
                    data = corpus.native_rows(batches, names)
                    rows = Rows(
                        path, group.first_row + start, count, count * _weight_of_row(stored), data
                    )
                    yield rows, group is groups[-1] and start + count == group.rows
            skip = 0
        yield Rows(path, 0, 0, 0), True


class _Cutter:
    """Gives exactly as many rows as are asked for, wherever pyarrow ends its batches."""

    def __init__(self, batches: Iterator[Any], path: str) -> None:
        self._batches, self._path = batches, path
        self._rest: Any = None

    def take(self, count: int) -> list[Any]:
        taken = []
        while count > 0:
            batch = self._rest if self._rest else next(self._batches, None)
            if batch is None:
                raise DataError(
                    f"{self._path}: it has fewer rows than its footer tells, so the Parquet file "
                    "is corrupt. Copy it again."
                )
            taken.append(batch[:count])
            self._rest, count = batch[count:], count - len(batch)
        return taken


def _ranges_of(
    footer: _Footer, groups: list[_Group], names: list[str], size: int
) -> list[tuple[int, int]]:
    columns = [
        number
        for number in range(footer.metadata.num_columns)
        if f"{footer.metadata.schema.column(number).path}.".startswith(
            tuple(f"{n}." for n in names)
        )
    ]
    chunks = (footer.metadata.row_group(g.number).column(c) for g in groups for c in columns)
    return sorted(one for one in map(_range_of, chunks) if 0 <= one[0] < one[1] <= size)


def _joined(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Across the smallest gaps, for as long as those add under a tenth to the bytes."""
    allowance = sum(end - begin for begin, end in ranges) // 10
    gaps = sorted(
        (after[0] - before[1], i) for i, (before, after) in enumerate(itertools.pairwise(ranges), 1)
    )
    sums = itertools.accumulate(max(gap, 0) for gap, _ in gaps)
    closed = {i for (_, i), total in zip(gaps, sums, strict=True) if total <= allowance}
    joined: list[tuple[int, int]] = []
    for i, (begin, end) in enumerate(ranges):
        joined.append((joined[-1][0], max(joined.pop()[1], end)) if i in closed else (begin, end))
    return joined
