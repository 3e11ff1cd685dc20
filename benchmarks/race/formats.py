"""Races the first epoch of progressive JPEGs, PNGs and WebPs, in images for each CPU-second."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

from PIL import Image

import harness
import photos
import run

KINDS = {
    "progressive JPEG": (".jpg", {"progressive": True, "quality": "keep"}),
    "PNG": (".png", {}),
    "WebP": (".webp", {"quality": 90}),
}
MODES = ("staged", "unstaged", "pillow", "tensors", "aliased", "fast", "opencv")


def convert(source: Path, folder: Path, suffix: str, options: dict) -> Path:
    def save(file: Path) -> None:
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        Image.open(file).save(folder / file.parent.name / (file.stem + suffix), **options)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(save, source.glob("*/*")))
    return folder


def multiply(folder: Path, times: int) -> None:
    for file in list(folder.glob("*/*")):
        for copy in range(1, times):
            file.with_stem(f"{file.stem}-{copy}").write_bytes(file.read_bytes())


def race(rows: list[run.Row], folder: Path, rounds: int) -> dict[str, str]:
    """Each row's cell of the table."""
    rates: dict[str, list[float]] = {row.title: [] for row in rows}
    for _ in range(rounds):
        for row in (row for row in rows if row.title in rates):
            try:
                found = run.measure(row, "first", folder, harness.CORES)
                rates[row.title].append(found["first_per_cpu_second"])
            except subprocess.CalledProcessError as error:
                print(f"{row.title} fails on {folder.name}: {run.cause_of(error)}")
                del rates[row.title]
    medians = {title: f"{statistics.median(own):,.0f}" for title, own in rates.items()}
    return {row.title: medians.get(row.title, "fails") for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder of JPEGs")
    parser.add_argument("--copies", type=int, default=6, help="of each of 300 photos")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    harness.describe_machine()
    rows = [row for row in run.ROWS if row.mode in MODES]
    cells: dict[str, list[str]] = {row.title: [] for row in rows}
    with tempfile.TemporaryDirectory() as scratch:
        source = arguments.data or photos.make_from_bundled(Path(scratch, "views"), 300)
        source = photos.copy_to_count(source, Path(scratch, "photos"), 300)
        for suffix, options in KINDS.values():
            folder = convert(source, Path(scratch, suffix[1:]), suffix, options)
            multiply(folder, arguments.copies)
            os.sync()
            for title, cell in race(rows, folder, arguments.rounds).items():
                cells[title].append(cell)
    print(f"| loader | {' | '.join(KINDS)} |\n|---|" + "--:|" * len(KINDS))
    for title, own in cells.items():
        print(f"| {title} | {' | '.join(own)} |")


if __name__ == "__main__":
    main()
