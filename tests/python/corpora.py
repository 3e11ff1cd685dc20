"""Files of numbered records, in every format that a stream reads, and ways to read them back."""

import gzip
import itertools
import json

import numpy as np
import pyarrow
import pyarrow.feather
import pyarrow.parquet

import infeed
from support import archive, written

NUMBER = infeed.Array("number", dtype="int64")


def rows(numbers, size=0):
    """Of about that many bytes each, which do not compress well."""
    noise = np.random.default_rng(0).bytes(1 << 16).hex()
    for number in numbers:
        start, length = number * 7919 % len(noise), size + number * 31 % (size // 4 + 1)
        text = (noise[start:] + noise * (length // len(noise) + 1))[:length] if size else "t"
        yield {"number": number, "label": number % 5, "text": text}


def _json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _csv(records, delimiter=","):
    lines = [("number", "label", "text"), *(record.values() for record in records)]
    return "".join(delimiter.join(map(str, line)) + "\n" for line in lines).encode()


def _tar(records):
    return archive(
        (f"{record['number']}.{name}", str(value).encode())
        for record in records
        for name, value in {"number.cls": record["number"], "text.txt": record["text"]}.items()
    )


def _table(records):
    schema = pyarrow.schema({"number": "int64", "label": "int64", "text": "string"})
    return pyarrow.Table.from_pylist(list(records), schema)


def _through(write):
    def content(records):
        write(_table(records), sink := pyarrow.BufferOutputStream())
        return sink.getvalue().to_pybytes()

    return content


def _arrow_stream(table, sink):
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, 300)


CONTENTS = {
    "jsonl": _json_lines,
    "jsonl.gz": lambda records: gzip.compress(_json_lines(records), 1),
    "jsonl.zst": lambda records: pyarrow.compress(_json_lines(records), "zstd", asbytes=True),
    "json": lambda records: json.dumps(list(records), indent=1).encode(),
    "csv": _csv,
    "tsv": lambda records: _csv(records, "\t").decode().encode("utf-16"),
    "tar": _tar,
    "parquet": _through(lambda table, sink: pyarrow.parquet.write_table(table, sink, 700)),
    "arrow": _through(_arrow_stream),
    "feather": _through(
        lambda table, sink: pyarrow.feather.write_feather(table, sink, chunksize=500)
    ),
}


def write(folder, counts, kind="jsonl", size=0, first=0):
    """A file for each count, with the records numbered through all. Gives their glob."""
    ends = list(itertools.accumulate(counts, initial=first))
    for file, (begin, end) in enumerate(itertools.pairwise(ends)):
        written(folder / f"part-{file:05}.{kind}", CONTENTS[kind](rows(range(begin, end), size)))
    return str(folder / f"part-*.{kind}")


def stream(source, **options):
    data = infeed.stream(source, **options)
    return data.rename({"number.cls": "number"}) if "number.cls" in data.columns else data


def loader(data, fields=NUMBER, **options):
    """A shuffled loader of global batches of 48, unless told otherwise."""
    defaults = {"shuffle": True} | ({} if "batch_size" in options else {"global_batch_size": 48})
    data = stream(data) if isinstance(data, str) else data
    return infeed.Loader(data, fields, **defaults | options)


def take(batches, steps):
    return [batch.tolist() for batch in itertools.islice(batches, steps)]


def in_order(data, **options):
    with loader(data, shuffle=False, batch_size=1000, **options) as ordered:
        return np.concatenate(list(ordered)).tolist()


def on_ranks(data, count, **options):
    return [loader(data, rank=rank, world_size=count, **options) for rank in range(count)]


def take_global(loaders, steps):
    return np.hstack([take(one, steps) for one in loaders]).tolist()
