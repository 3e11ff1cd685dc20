"""The first epoch from nginx, which adds 50 ms to every request, beside that from the disk."""

import os
import time
from functools import partial

import harness
import infeed
import servers
import shards
from harness import cpu_seconds, median, print_ratio

FIRST, INDEXING, CPU = "first epoch/s", "indexing ms", "CPU µs a row"


def index(source, folder):
    start = time.perf_counter()
    infeed.open(source, index_dir=folder)
    return time.perf_counter() - start


def first_epoch(source, scratch):
    """From before `open`, which finds the index that an earlier job has left."""
    folder = f"{scratch}-{os.getpid()}"
    indexing = harness.in_fresh_process(partial(index, source, folder))
    start, busy = time.perf_counter(), cpu_seconds()
    with harness.image_loader(infeed.open(source, index_dir=folder)) as loader:
        rows = sum(len(labels) for _, labels in loader)
        return {
            FIRST: rows / (time.perf_counter() - start),
            CPU: 1e6 * (cpu_seconds() - busy) / rows,
            INDEXING: 1e3 * indexing,
        }


def main():
    arguments = harness.parse_arguments(__doc__, files=12_000)
    harness.describe_machine()
    with harness.photo_folder(arguments) as folder:
        harness.in_fresh_process(partial(shards.write_shards, folder))
        with servers.nginx("access_log off;" + servers.delayed(folder.parent)) as server:
            contenders = {
                f"{kind}, {location}": partial(
                    first_epoch, f"{top}/{folder.name}-{{0..{shards.SHARDS - 1}}}.{kind}", folder
                )
                for kind in ("tar", "tfrecord")
                for location, top in {"local": folder.parent, "remote": server.url}.items()
            }
            results = harness.race(contenders, arguments.rounds)
    harness.print_table(results)
    for kind in ("tar", "tfrecord"):
        local, remote = (
            median(results, f"{kind}, {location}", FIRST) for location in ("local", "remote")
        )
        print_ratio(f"{kind}, remote over local", remote / local)


if __name__ == "__main__":
    main()
