"""Races infeed against other loaders, each at its best count of workers."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))

import chart
import environments
import harness
import photos


@dataclass
class Row:
    title: str
    peer: str
    mode: str
    package: str
    decodes_originals: bool = True
    """Each epoch. A mode that does not has changed the work."""
    figures: dict[str, list[float]] = field(default_factory=dict)
    workers: int = harness.CORES

    def median(self, figure: str) -> float:
        return statistics.median(self.figures[figure])


ROWS = [
    Row("infeed", "infeed", "staged", "infeed", False),
    Row("infeed, a cache of 1.05 times the files", "infeed", "small", "infeed", False),
    Row("infeed, stage=False", "infeed", "unstaged", "infeed"),
    Row("infeed, streamed from tar", "infeed", "streamed", "infeed"),
    Row("torch, Pillow", "torch", "pillow", "pillow"),
    Row("torch, decode_jpeg", "torch", "tensors", "torchvision"),
    Row("WebDataset", "torch", "webdataset", "webdataset"),
    Row("tf.data", "tensorflow", "antialiased", "tensorflow-cpu"),
    Row("tf.data, no antialiasing", "tensorflow", "aliased", "tensorflow-cpu"),
    Row("tf.data, pixels cached, no antialiasing", "tensorflow", "pixels", "tensorflow-cpu", False),
    Row("DALI", "dali", "antialiased", "nvidia-dali-cuda130"),
    Row("DALI, no antialiasing", "dali", "aliased", "nvidia-dali-cuda130"),
    Row("DALI, GPU decoder", "dali", "gpu", "nvidia-dali-cuda130"),
    Row("FFCV, JPEGs encoded anew", "ffcv", "jpeg", "ffcv", False),
    Row("FFCV, raw pixels", "ffcv", "pixels", "ffcv", False),
    Row("FFCV, raw pixels shrunk to 256", "ffcv", "shrunk", "ffcv", False),
    Row("SPDL", "spdl", "fast", "spdl"),
    Row("Grain", "grain", "opencv", "grain"),
]


def measure(row: Row, task: str, folder: Path, workers: int) -> dict[str, float]:
    prepared = folder.with_name(f"{folder.name}-{row.peer}-{row.mode}")
    script = HERE / "peers" / f"with_{row.peer}.py"
    done = subprocess.run(
        [environments.python_for(row.peer), script, task, folder, row.mode, str(workers), prepared],
        env=os.environ | {"PYTHONPATH": str(HERE)},
        check=True,
        capture_output=True,
        text=True,
        timeout=1800,
    )
    return json.loads(done.stdout.splitlines()[-1])


def cause_of(error: subprocess.CalledProcessError) -> str:
    return " ".join(error.stderr.strip().splitlines()[-3:])


def enter(row: Row, folder: Path, squares: Path) -> str | None:
    """Finds its fidelity and its best count of workers, or else the reason why it cannot run."""
    if row.mode == "gpu" and not Path("/dev/nvidiactl").exists():
        return "there is no NVIDIA GPU"
    try:
        found = {"psnr": measure(row, "fidelity", squares, 1)["psnr"]}
        rates = {}
        # infeed chooses by itself, and FFCV refuses more threads than cores.
        spare = row.peer not in ("infeed", "ffcv")
        for workers in (harness.CORES, harness.CORES * 3 // 2)[: 1 + spare]:
            found |= measure(row, "trial", folder, workers)
            rates[workers] = found.pop("rate")
    except subprocess.CalledProcessError as error:
        return cause_of(error)
    row.workers = max(rates, key=rates.__getitem__)
    row.figures = {name: [value] for name, value in found.items()}
    return None


def print_table(rows: list[Row]) -> None:
    def spread(row: Row, figure: str) -> str:
        values = row.figures[figure]
        return f"{row.median(figure):,.0f} ±{(max(values) - min(values)) / 2:,.0f}"

    print("| loader | workers | first epoch | a CPU-second | later epochs | a CPU-second ", end="")
    print("| first batch | peak memory | PSNR | preparation |\n|---|" + "--:|" * 9)
    for row in rows:
        preparation = ""
        if "prepare_seconds" in row.figures:
            size = row.median("prepared_bytes") / 2**30
            preparation = f"{row.median('prepare_seconds'):.0f} s, {size:.1f} GiB"
        cells = (
            *(row.title, row.workers, spread(row, "first")),
            f"{row.median('first_per_cpu_second'):,.0f}",
            spread(row, "later"),
            f"{row.median('per_cpu_second'):,.0f}",
            f"{row.median('first_batch_seconds'):.2f} s",
            f"{row.median('peak_bytes') / 2**30:.1f} GiB",
            "exact" if row.median("psnr") > 99 else f"{row.median('psnr'):.0f} dB",
            preparation,
        )
        print("| " + " | ".join(map(str, cells)) + " |")


def print_ratios(rows: list[Row]) -> None:
    """For each CPU-second, over the usual peer and the best that decodes the original files."""
    rivals = [row for row in rows if row.peer != "infeed" and row.decodes_originals]
    for ours in (row for row in rows if row.peer == "infeed" and rivals):
        for epoch, figure in (("first", "first_per_cpu_second"), ("later", "per_cpu_second")):
            best = max(rivals, key=lambda row: row.median(figure))
            for rival in (row for row in rivals if row.mode == "pillow" or row is best):
                ratio = ours.median(figure) / rival.median(figure)
                harness.print_ratio(f"{ours.title}, {epoch}, over {rival.title}", ratio)


def main() -> None:
    peers = list(dict.fromkeys(row.peer for row in ROWS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder of JPEGs")
    parser.add_argument("--files", type=int, default=10_000, help="vary them to this many")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender, in turn")
    parser.add_argument("--only", nargs="+", choices=peers, default=peers)
    parser.add_argument("--chart", type=Path, help="an SVG to write")
    arguments = parser.parse_args()
    if arguments.files < 1000 or arguments.files % 100:
        parser.error("--files must be a multiple of 100, from 1,000 up")
    harness.describe_machine()
    with tempfile.TemporaryDirectory() as scratch:
        source = arguments.data or photos.make_from_bundled(Path(scratch, "views"), 300)
        folder = photos.vary_to_count(source, Path(scratch, "photos"), arguments.files)
        squares = photos.make_squares(source, Path(scratch, "squares"), 100)
        os.sync()
        print(f"{arguments.files:,} photos, {photos.bytes_in(folder) / 2**20:,.0f} MiB")
        rows = []
        for row in (row for row in ROWS if row.peer in arguments.only):
            if reason := enter(row, folder, squares):
                print(f"{row.title} is left out: {reason}")
            else:
                print(
                    f"{row.title}: {row.package} {environments.version_of(row.peer, row.package)}"
                )
                rows.append(row)
        for _ in range(arguments.rounds):
            for row in rows:
                for name, value in measure(row, "race", folder, row.workers).items():
                    row.figures.setdefault(name, []).append(value)
    rows.sort(key=lambda row: -row.median("later"))
    print_table(rows)
    print_ratios(rows)
    if arguments.chart:
        bars = [(row.title, row.median("later"), row.median("psnr")) for row in rows]
        arguments.chart.write_text(chart.draw(bars, harness.CORES))


if __name__ == "__main__":
    main()
