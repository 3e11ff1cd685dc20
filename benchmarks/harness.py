"""What all the benchmarks share: the data, the timing and the table."""

import argparse
import contextlib
import importlib.metadata
import logging
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import infeed
import photos
from infeed import transforms as T

BATCH = 100
CORES = infeed._native.usable_cores()
CROP_AND_FLIP = (T.RandomResizedCrop(224), T.RandomHorizontalFlip())

logging.getLogger("infeed").setLevel(logging.ERROR)  # A loop that only counts always starves.


def parse_arguments(
    description: str | None, choices: Iterable[str] = (), files: int = 6000
) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    if choices:
        parser.add_argument("--only", nargs="+", choices=list(choices), default=list(choices))
    parser.add_argument("data", type=Path, nargs="?", help="a folder of JPEGs")
    parser.add_argument("--files", type=int, default=files, help="copy them to this many files")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender, in turn")
    return parser.parse_args()


def describe_machine(*packages: str) -> None:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "a CPU")
    versions = ", ".join(f"{p} {importlib.metadata.version(p)}" for p in ("infeed", *packages))
    print(f"{CORES} cores of {cpu}, {infeed._native.simd_target()}; {versions}")


@contextlib.contextmanager
def photo_folder(arguments: argparse.Namespace) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        source = arguments.data or photos.make_from_bundled(Path(scratch, "views"), 300)
        folder = photos.copy_to_count(source, Path(scratch, "photos"), arguments.files)
        os.sync()  # Or writing them back would take a core from the first contender.
        origin = arguments.data or "views of scikit-image's photos"
        print(
            f"{arguments.files:,} files, {photos.bytes_in(folder) / 2**20:,.0f} MiB, from {origin}"
        )
        yield folder


def image_loader(folder: Path, image: infeed.Image | None = None, **options: Any) -> infeed.Loader:
    fields = (image or infeed.Image("image", CROP_AND_FLIP), infeed.Label())
    return infeed.Loader(
        infeed.open(folder), fields, **{"batch_size": BATCH, "shuffle": True} | options
    )


def rate(loader: Iterable[Any], least_seconds: float = 0) -> float:
    """Rows a second, over whole epochs. A batch's last item has one value a row."""
    start, rows = time.perf_counter(), 0
    while rows == 0 or time.perf_counter() - start < least_seconds:
        rows += sum(len(batch[-1]) for batch in loader)
    return rows / (time.perf_counter() - start)


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_SELF)[:2])


def in_fresh_process(function: Callable[[], Any]) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function).result()


Results = dict[str, dict[str, list[float]]]


def race(contenders: dict[str, Callable[[], dict[str, float]]], rounds: int) -> Results:
    """Runs them in turn, so that a machine's slow spell falls on all alike."""
    results: Results = {name: {} for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            for figure, value in in_fresh_process(contender).items():
                results[name].setdefault(figure, []).append(value)
    return results


def median(results: Results, name: str, figure: str) -> float:
    return statistics.median(results[name][figure])


def print_table(results: Results) -> None:
    """Medians, each with half its range."""
    figures = list(dict.fromkeys(figure for result in results.values() for figure in result))
    print(f"\n{'':34}" + "".join(f"{figure:>20}" for figure in figures))
    for name, result in results.items():
        cells = []
        for figure in figures:
            values = result.get(figure)
            cells.append(
                f"{statistics.median(values):,.0f} ±{(max(values) - min(values)) / 2:,.0f}"
                if values
                else ""
            )
        print(f"{name:34}" + "".join(f"{cell:>20}" for cell in cells))
    print()


def print_ratio(title: str, ratio: float) -> None:
    print(f"{title:62}{ratio:8.2f}")
