"""Parquet can be read only in large pieces, so the first process of a host unpacks it into a
temporary Arrow file, which all map. The kernel keeps as much of that in memory as it can.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import pyarrow

from infeed import _native
from infeed._core import log
from infeed._core.errors import DataError
from infeed._data import tables
from infeed._data.parquet import files, schemas
from infeed._data.parquet.batches import Batches
from infeed._data.progress import Progress


class _Footer(NamedTuple):
    source: Any
    metadata: Any
    schema: Any


def read(paths: list[str], options: Any) -> Any:
    found = _native.parquet_files(paths)
    with ThreadPoolExecutor(32) as pool:
        footers = list(pool.map(_read_footer, _without_empty(found.open_each())))
    schema = schemas.unify({footer.source.path(): footer.schema for footer in footers})
    versions = [(footer.source.canonical_path(), footer.source.version()) for footer in footers]
    name = ascii(("parquet", versions, options.max_record_bytes, options.max_expansion))
    built = _native.build_once(
        name, options.stage_dir, lambda fd: _unpack(footers, schema, options, fd)
    )
    mapped = pyarrow.memory_map(f"/proc/self/fd/{built.descriptor()}").read_buffer()
    # With `built` as its owner, the host's copy stays on offer for as long as it is read here.
    content = pyarrow.foreign_buffer(mapped.address, mapped.size, base=(mapped, built))
    reader = pyarrow.ipc.open_stream(content.slice(_native.BUILT_ONCE_CONTENT))
    counts = [(footer.source.path(), footer.metadata.num_rows) for footer in footers]
    native = tables.from_files(reader, "parquet", counts, [footer.schema for footer in footers])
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


def _read_footer(source: Any) -> _Footer:
    with files.opened(source) as file:
        return _Footer(source, file.metadata, file.schema_arrow)


def _unpack(footers: list[_Footer], schema: Any, options: Any, descriptor: int) -> None:
    all_batches = [Batches(source, metadata, options) for source, metadata, _ in footers]
    total, done = sum(footer.source.size() for footer in footers), 0
    with open(f"/proc/self/fd/{descriptor}", "ab") as sink, Progress() as progress:
        writer = pyarrow.ipc.new_stream(sink, schema)
        for (source, metadata, _), batches in zip(footers, all_batches, strict=True):
            for batch in batches:
                with files.naming(source.path()):
                    writer.write_batch(schemas.conform(batch, schema, source.path()))
                done += source.size() * len(batch) // metadata.num_rows
                progress(done, total)
        writer.close()
