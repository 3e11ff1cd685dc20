"""Parquet and Arrow files can be read only in large pieces, so the first process of a host unpacks
them into a temporary Arrow file, which all map. The kernel keeps as much of that in memory as it
can. That file ends with each file's count of rows.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from infeed import _native
from infeed._core import log
from infeed._core.errors import DataError
from infeed._data import tables
from infeed._data.columnar import FORMATS, files, schemas
from infeed._data.columnar.ipc import IpcFile
from infeed._data.columnar.limits import BYTES_PER_BATCH, Limits
from infeed._data.columnar.row_groups import RowGroups
from infeed._data.progress import Progress

_BYTES_AHEAD = 64 << 20
_Reader = partial(files.Reader, is_streamed=False)


class _Table(NamedTuple):
    source: Any
    schema: Any
    unpacked_bytes: int
    batches: Callable[[files.Reader], Iterator[Any]]


def read(found: Any, options: Any) -> Any:
    format = found.format()
    read_header = _read_parquet_footer if format == "parquet" else _read_arrow_schema
    with ThreadPoolExecutor(32) as pool:
        parts = list(pool.map(partial(read_header, options), _without_empty(found.open_each())))
    schema = schemas.unify({part.source.path(): part.schema for part in parts})
    versions = [(part.source.canonical_path(), part.source.version()) for part in parts]
    built = _native.build_once(
        ascii((format, "counted", versions, options.max_record_bytes, options.max_expansion)),
        found.describe(),
        sum(part.unpacked_bytes for part in parts),
        options.stage_dir,
        partial(_unpack, parts, schema, FORMATS[format]),
    )
    mapped = pyarrow.memory_map(f"/proc/self/fd/{built.descriptor()}").read_buffer()
    # With `built` as its owner, the host's copy stays on offer for as long as it is read here.
    content = pyarrow.foreign_buffer(mapped.address, mapped.size, base=(mapped, built))
    reader = pyarrow.ipc.open_stream(content.slice(_native.BUILT_ONCE_CONTENT))
    rows = np.frombuffer(content.slice(content.size - 8 * len(parts)), np.int64).tolist()
    counts = [(part.source.path(), count) for part, count in zip(parts, rows, strict=True)]
    native = tables.from_files(reader, format, counts, [part.schema for part in parts])
    return found.with_partition_columns(native)


def _without_empty(sources: list[Any]) -> list[Any]:
    kept = [source for source in sources if source.size() > 0]
    if not kept:
        raise DataError(f"{sources[0].path()}: the file is empty. Copy it again.")
    empty = [
        one.path() for one in sources if one.size() == 0 and not one.path().endswith("/_SUCCESS")
    ]
    if empty:
        others = f" and {len(empty) - 1:,} more" if len(empty) > 1 else ""
        log.warn(
            f"{empty[0]}{others}: the file is empty, so it gives no records. "
            "Copy it again if it should."
        )
    return kept


def _read_parquet_footer(options: Any, source: Any) -> _Table:
    with files.parquet_file(_Reader(source)) as file:
        limits = Limits(source.path(), source.size(), options)
        groups = RowGroups(file.metadata, range(file.num_row_groups), limits)
        batches = partial(groups.batches, rows=groups.rows_in(BYTES_PER_BATCH))
        return _Table(source, file.schema_arrow, groups.least_bytes, batches)


def _read_arrow_schema(options: Any, source: Any) -> _Table:
    limits = Limits(source.path(), source.size(), options)
    schema = IpcFile(_Reader(source, ahead=64 << 10)).schema
    return _Table(source, schema, source.size(), lambda reader: IpcFile(reader).batches(limits))


def _unpack(parts: list[_Table], schema: Any, format: str, descriptor: int) -> None:
    total, done, counts = sum(part.unpacked_bytes for part in parts), 0, []
    with open(f"/proc/self/fd/{descriptor}", "ab") as sink, Progress() as progress:
        writer = pyarrow.ipc.new_stream(sink, schema)
        for source, _, _, batches in parts:
            counts.append(0)
            is_remote = "://" in source.path()
            for batch in batches(_Reader(source, ahead=_BYTES_AHEAD * is_remote)):
                with files.naming(source.path(), format):
                    writer.write_batch(schemas.conform(batch, schema, source.path()))
                counts[-1] += len(batch)
                progress(done := min(done + batch.nbytes, total), total)
        writer.close()
        sink.write(np.array(counts, np.int64).tobytes())
