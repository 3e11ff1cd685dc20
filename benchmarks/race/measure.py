"""Measures one contender, in its own process and environment. Each script in peers/ calls `main`.

The work is a shuffled RandomResizedCrop(224) and flip into uint8 batches, with labels.
"""

import argparse
import contextlib
import io
import itertools
import json
import os
import tarfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ.update(
    JAX_PLATFORMS="cpu", TPU_SKIP_MDS_QUERY="1", NO_GCE_CHECK="true", TF_CPP_MIN_LOG_LEVEL="3"
)

import numpy as np
import psutil
from PIL import Image

BATCH, SIDE = 100, 224
LATER_SECONDS, TRIAL_SECONDS = 4, 2
SHARDS = 12  # Each of the worker counts that are tried on two cores divides it.


@dataclass
class Work:
    folder: Path
    mode: str
    workers: int
    prepared: Path
    """A folder for a format of the peer's own."""
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)

    def files(self) -> tuple[list[str], list[int]]:
        """And their labels."""
        paths = sorted(self.folder.glob("*/*"))
        labels = {name: n for n, name in enumerate(dict.fromkeys(p.parent.name for p in paths))}
        return list(map(str, paths)), [labels[path.parent.name] for path in paths]

    def write_shards(self) -> None:
        """WebDataset's, in the prepared folder."""
        records = list(enumerate(zip(*self.files(), strict=True)))
        shards = max(SHARDS, self.workers) if len(records) > BATCH else 1
        for shard in range(shards):
            with tarfile.open(self.prepared / f"{shard}.tar", "w") as archive:
                for number, (path, label) in records[shard::shards]:
                    members = {"jpg": Path(path).read_bytes(), "cls": str(label).encode()}
                    for suffix, content in members.items():
                        member = tarfile.TarInfo(f"{number}.{suffix}")
                        member.size = len(content)
                        archive.addfile(member, io.BytesIO(content))

    def box(self, rng: Any, height: int, width: int) -> tuple[int, int, int, int]:
        """Top, left, height and width, for peers that have no random crop."""
        for _ in range(10):
            area = height * width * rng.uniform(*self.scale)
            ratio = np.exp(rng.uniform(*np.log(self.ratio)))
            high, wide = round((area / ratio) ** 0.5), round((area * ratio) ** 0.5)
            if 0 < high <= height and 0 < wide <= width:
                return rng.integers(height - high + 1), rng.integers(width - wide + 1), high, wide
        return 0, 0, height, width


Epoch = Callable[[], Iterable[Any]]  # Gives the images of each batch.


class Usage:
    """Of this process and its workers. Memory that they share counts once."""

    def __init__(self) -> None:
        self.peak_bytes = 0
        threading.Thread(target=self._watch, daemon=True).start()

    def cpu_seconds(self) -> float:
        return self._sum(lambda process: sum(process.cpu_times()[:4]))

    def look(self) -> None:
        self.peak_bytes = max(self.peak_bytes, self._sum(lambda p: p.memory_full_info().pss))

    def _watch(self) -> None:
        while not time.sleep(2):
            self.look()

    def _sum(self, figure: Callable[[Any], Any]) -> Any:
        total = 0
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += figure(process)
        return total


def _endless(epoch: Epoch) -> Iterator[Any]:
    return itertools.chain.from_iterable(epoch() for _ in itertools.count())


def _rows_in(seconds: float, batches: Iterator[Any], work: Work) -> tuple[int, float]:
    """Workers deliver in rounds, so it stops after a whole one."""
    start, rows = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        rows += sum(len(next(batches)) for _ in range(work.workers))
    return rows, time.perf_counter() - start


def _first_epoch(
    open_loader: Callable[[Work], Epoch], work: Work, usage: Usage
) -> tuple[Epoch, dict[str, float]]:
    cpu, start = usage.cpu_seconds(), time.perf_counter()
    epoch = open_loader(work)
    batches = iter(epoch())
    rows = len(next(batches))
    first_batch = time.perf_counter() - start
    rows += sum(map(len, batches))
    figures = {
        "first": rows / (time.perf_counter() - start),
        "first_per_cpu_second": rows / (usage.cpu_seconds() - cpu),
        "first_batch_seconds": first_batch,
    }
    assert rows == len(work.files()[0]) // BATCH * BATCH
    return epoch, figures


def _first(open_loader: Callable[[Work], Epoch], work: Work) -> dict[str, float]:
    return _first_epoch(open_loader, work, Usage())[1]


def _race(open_loader: Callable[[Work], Epoch], work: Work) -> dict[str, float]:
    usage = Usage()
    epoch, figures = _first_epoch(open_loader, work, usage)
    batches = _endless(epoch)
    _rows_in(1, batches, work)  # Uses up what was read ahead, and fills the pipeline again.
    cpu = usage.cpu_seconds()
    rows, seconds = _rows_in(LATER_SECONDS, batches, work)
    per_cpu = rows / (usage.cpu_seconds() - cpu)
    usage.look()
    return figures | {
        "later": rows / seconds,
        "per_cpu_second": per_cpu,
        "peak_bytes": usage.peak_bytes,
    }


def _trial(open_loader: Callable[[Work], Epoch], work: Work) -> dict[str, float]:
    batches = _endless(open_loader(work))
    for _ in range(2 * work.workers):
        next(batches)
    rows, seconds = _rows_in(TRIAL_SECONDS, batches, work)
    return {"rate": rows / seconds}


def _fidelity(open_loader: Callable[[Work], Epoch], work: Work) -> dict[str, float]:
    """The photos are square, so this crop is the whole of each, in any library."""
    work.scale = work.ratio = (1.0, 1.0)
    pictures = (Image.open(path).convert("RGB") for path in work.files()[0])
    resized = [np.asarray(picture.resize((SIDE, SIDE), Image.BILINEAR)) for picture in pictures]
    references = np.array(resized + [image[:, ::-1] for image in resized])
    batch = np.array(next(iter(open_loader(work)())))
    assert batch.dtype == np.uint8
    decibels = []
    for image in (np.moveaxis(batch, 1, -1) if batch.shape[1] == 3 else batch).astype(np.float32):
        nearest = np.abs(references[:, ::8, ::8] - image[::8, ::8]).sum((1, 2, 3)).argmin()
        error = np.mean((references[nearest] - image) ** 2)
        decibels.append(10 * np.log10(255**2 / max(error, 1e-9)))
    return {"psnr": float(np.median(decibels))}


def main(
    open_loader: Callable[[Work], Epoch], prepare: Callable[[Work], None] | None = None
) -> None:
    tasks = {"race": _race, "first": _first, "trial": _trial, "fidelity": _fidelity}
    parser = argparse.ArgumentParser()
    parser.add_argument("task", choices=list(tasks))
    for name, kind in {"folder": Path, "mode": str, "workers": int, "prepared": Path}.items():
        parser.add_argument(name, type=kind)
    arguments = vars(parser.parse_args())
    task, work = tasks[arguments.pop("task")], Work(**arguments)
    figures = {}
    if prepare and not work.prepared.exists():
        work.prepared.mkdir(parents=True)
        start = time.perf_counter()
        prepare(work)
        figures["prepare_seconds"] = time.perf_counter() - start
        figures["prepared_bytes"] = sum(path.stat().st_size for path in work.prepared.iterdir())
        os.sync()
    print(json.dumps(figures | task(open_loader, work)), flush=True)
    for worker in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            worker.kill()
    os._exit(0)  # Several peers hang when they are left in mid-epoch.
