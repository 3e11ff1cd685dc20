"""Arrow's own files: its stream format, as `datasets` saves, and its file format, or Feather."""

from collections.abc import Iterator
from typing import Any

import pyarrow

from infeed._data.columnar import files
from infeed._data.columnar.limits import Limits


class IpcFile:
    def __init__(self, reader: files.Reader) -> None:
        self._path = reader.source.path()
        with files.naming(self._path, "Arrow"):
            self._has_footer = reader.read(6) == b"ARROW1"
            reader.seek(0)
            opener = pyarrow.ipc.open_file if self._has_footer else pyarrow.ipc.open_stream
            self._file = opener(reader, options=pyarrow.ipc.IpcReadOptions(use_threads=False))
        self.schema = self._file.schema

    def batches(self, limits: Limits) -> Iterator[Any]:
        """As they are stored. pyarrow trusts their offsets unless it is told to check them."""
        row = total = 0
        with files.naming(self._path, "Arrow"):
            count = self._file.num_record_batches if self._has_footer else 0
            for batch in (
                map(self._file.get_batch, range(count)) if self._has_footer else self._file
            ):
                batch.validate(full=True)
                limits.check_growth(total := total + batch.nbytes)
                row += sum(map(len, limits.bounded(iter([batch]), row)))
                yield batch
