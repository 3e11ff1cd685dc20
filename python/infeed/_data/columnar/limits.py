"""Holds what is unpacked from a file to the limits of `open`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow
import pyarrow.compute

from infeed._core.errors import DataError

BYTES_PER_BATCH = 32 << 20
_HARMLESS_BYTES = 256 << 20


class Limits(NamedTuple):
    path: str
    stored_bytes: int
    options: Any
    function: str = "open"  # Whose options they are.

    def bounded(self, batches: Iterator[Any], row: int = 0) -> Iterator[Any]:
        """The same rows, in batches of a bounded size."""
        total = 0
        for batch in batches:
            self.check_growth(total := total + _decoded_bytes(batch))
            yield from self._halved(batch, row)
            row += len(batch)

    def _halved(self, batch: Any, row: int) -> Iterator[Any]:
        size = _decoded_bytes(batch)
        if len(batch) == 1 and size > self.options.max_record_bytes:
            raise self.too_large(f"row {row:,}")
        if len(batch) <= 1 or size <= min(2 * BYTES_PER_BATCH, self.options.max_record_bytes):
            yield batch
            return
        half = len(batch) // 2
        yield from self._halved(batch[:half], row)
        yield from self._halved(batch[half:], row + half)

    def check_growth(self, unpacked: int) -> None:
        limit = self.options.max_expansion
        if unpacked > max(_HARMLESS_BYTES, limit * self.stored_bytes):
            raise DataError(
                f"{self.path}: its {self.stored_bytes:,} bytes unpack to "
                f"{unpacked:,} or more, past the limit of {limit:g} times. If that is right, raise "
                f"{self.function}(max_expansion=...)."
            )

    def too_large(self, where: str) -> DataError:
        return DataError(
            f"{self.path}: {where} is longer than the limit of "
            f"{self.options.max_record_bytes:,} bytes. If that is right, raise "
            f"{self.function}(max_record_bytes=...)."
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
