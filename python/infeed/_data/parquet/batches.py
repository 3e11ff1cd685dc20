"""Reads a Parquet file in batches of a bounded size, and holds it to the limits of `open`.

A few bytes of Parquet can stand for gigabytes. The footer tells most of that. It does not tell how
often a dictionary's long value recurs, so such columns are measured before they are decoded.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow
import pyarrow.compute

from infeed._core.errors import DataError
from infeed._data.parquet import files

_BYTES_PER_BATCH = 32 << 20
_HARMLESS_BYTES = 256 << 20
_WIDTHS = {
    "BOOLEAN": 1,
    "INT32": 4,
    "FLOAT": 4,
    "BYTE_ARRAY": 4,
    "INT64": 8,
    "DOUBLE": 8,
    "INT96": 8,
}


class Batches:
    def __init__(self, source: Any, metadata: Any, options: Any) -> None:
        self._source, self._metadata, self._options = source, metadata, options
        self._groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        self._row_bytes = 1
        total = row = 0
        for group in self._groups:
            size = sum(self._least_bytes(group, column) for column in range(group.num_columns))
            self._row_bytes = max(self._row_bytes, size // max(group.num_rows, 1))
            if self._row_bytes > max(options.max_record_bytes, 1 << 20):  # Pages have headers.
                raise self._too_large(f"a row from row {row:,} on")
            self._check_growth(total := total + size)
            row += group.num_rows

    def __iter__(self) -> Iterator[Any]:
        encoded = {
            column
            for group in self._groups
            for column in range(group.num_columns)
            if _may_repeat_long_values(group.column(column))
        }
        total = row = 0
        with files.opened(
            self._source, metadata=self._metadata, read_dictionary=encoded or None
        ) as file:
            for batch in file.iter_batches(max(min(_BYTES_PER_BATCH // self._row_bytes, 65536), 1)):
                self._check_growth(total := total + _decoded_bytes(batch))
                yield from self._bounded(batch, row)
                row += len(batch)

    def _bounded(self, batch: Any, row: int) -> Iterator[Any]:
        size = _decoded_bytes(batch)
        if len(batch) == 1 and size > self._options.max_record_bytes:
            raise self._too_large(f"row {row:,}")
        if len(batch) <= 1 or size <= min(2 * _BYTES_PER_BATCH, self._options.max_record_bytes):
            yield batch
            return
        half = len(batch) // 2
        yield from self._bounded(batch[:half], row)
        yield from self._bounded(batch[half:], row + half)

    def _least_bytes(self, group: Any, column: int) -> int:
        chunk = group.column(column)
        width = _WIDTHS.get(chunk.physical_type) or self._metadata.schema.column(column).length
        return int(max(chunk.total_uncompressed_size, chunk.num_values * width))

    def _check_growth(self, unpacked: int) -> None:
        limit = self._options.max_expansion
        if unpacked > max(_HARMLESS_BYTES, limit * self._source.size()):
            raise DataError(
                f"{self._source.path()}: its {self._source.size():,} bytes unpack to "
                f"{unpacked:,} or more, past the limit of {limit:g} times. If that is right, raise "
                "open(max_expansion=...)."
            )

    def _too_large(self, where: str) -> DataError:
        return DataError(
            f"{self._source.path()}: {where} is longer than the limit of "
            f"{self._options.max_record_bytes:,} bytes. If that is right, raise "
            "open(max_record_bytes=...)."
        )


def _may_repeat_long_values(chunk: Any) -> bool:
    """Writers give up a dictionary whose values seldom recur, which leaves large other pages."""
    if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
        return False
    stored = chunk.total_compressed_size
    other_pages = stored - (chunk.data_page_offset - chunk.dictionary_page_offset)
    return bool(
        other_pages < 4 * chunk.num_values + 16384 or chunk.total_uncompressed_size > 20 * stored
    )


def _decoded_bytes(values: Any) -> int:
    """Of a batch or an array, with each dictionary's values written out."""
    if isinstance(values, pyarrow.RecordBatch):
        return sum(map(_decoded_bytes, values.columns))
    if isinstance(values, pyarrow.StructArray):
        return sum(_decoded_bytes(values.field(number)) for number in range(values.type.num_fields))
    if isinstance(values, pyarrow.ListArray | pyarrow.LargeListArray):
        start, end = values.offsets[0].as_py(), values.offsets[-1].as_py()
        return 4 * len(values) + _decoded_bytes(values.values[start:end])
    if isinstance(values, pyarrow.DictionaryArray) and values.type.value_type.num_buffers == 3:
        lengths = pyarrow.compute.binary_length(values.dictionary).take(values.indices)
        return 4 * len(values) + (pyarrow.compute.sum(lengths).as_py() or 0)
    return int(values.nbytes)
