"""Reads a Parquet file's row groups within the limits of `open`.

A few bytes of Parquet can stand for gigabytes. The footer tells most of that. It does not tell how
often a dictionary's long value recurs, so such columns are measured before they are decoded.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from infeed._data.columnar import files
from infeed._data.columnar.limits import Limits

_WIDTHS = {
    "BOOLEAN": 1,
    "INT32": 4,
    "FLOAT": 4,
    "BYTE_ARRAY": 4,
    "INT64": 8,
    "DOUBLE": 8,
    "INT96": 8,
}


class RowGroups:
    def __init__(
        self, metadata: Any, numbers: Sequence[int], limits: Limits, first_row: int = 0
    ) -> None:
        self._metadata, self._numbers, self._limits = metadata, numbers, limits
        self._first_row = row = first_row
        self._groups = [metadata.row_group(number) for number in numbers]
        self.row_bytes = 1  # In the group where they are most.
        self.least_bytes = 0  # Of all, once they are unpacked.
        for group in self._groups:
            size = sum(self._least_bytes(group, column) for column in range(group.num_columns))
            self.row_bytes = max(self.row_bytes, size // max(group.num_rows, 1))
            if self.row_bytes > max(
                limits.options.max_record_bytes, 1 << 20
            ):  # Pages have headers.
                raise limits.too_large(f"a row from row {row:,} on")
            self.least_bytes += size
            limits.check_growth(self.least_bytes)
            row += group.num_rows

    def rows_in(self, size: int) -> int:
        return max(min(size // self.row_bytes, 65536), 1)

    def batches(
        self, reader: files.Reader, rows: int, columns: list[str] | None = None
    ) -> Iterator[Any]:
        encoded = {
            column
            for group in self._groups
            for column in range(group.num_columns)
            if _may_repeat_long_values(group.column(column))
        }
        is_whole = columns is None  # Otherwise pages are read one by one, on this thread.
        with files.parquet_file(
            reader,
            metadata=self._metadata,
            read_dictionary=encoded or None,
            buffer_size=0 if is_whole else 256 << 10,
        ) as file:
            found = file.iter_batches(rows, self._numbers, columns, use_threads=is_whole)
            yield from self._limits.bounded(found, self._first_row)

    def _least_bytes(self, group: Any, column: int) -> int:
        chunk = group.column(column)
        width = _WIDTHS.get(chunk.physical_type) or self._metadata.schema.column(column).length
        return int(max(chunk.total_uncompressed_size, chunk.num_values * width))


def _may_repeat_long_values(chunk: Any) -> bool:
    """Writers give up a dictionary whose values seldom recur, which leaves large other pages."""
    if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
        return False
    stored = chunk.total_compressed_size
    other_pages = stored - (chunk.data_page_offset - chunk.dictionary_page_offset)
    return bool(
        other_pages < 4 * chunk.num_values + 16384 or chunk.total_uncompressed_size > 20 * stored
    )
