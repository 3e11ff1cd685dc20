"""One staging area a host: many ranks, half the room, a stage_dir, and a slow consumer."""

import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import harness
from harness import median, print_ratio, rate

FIRST, LATER, SHARED, CPU = "first epoch/s", "later epochs/s", "shared MiB", "% of a core"
GLOBAL_BATCH = 400


def shared_mebibytes():
    """As the kernel counts it, for the whole host."""
    lines = Path("/proc/meminfo").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Shmem:")) / 1024


def run_rank(folder, rank, count, barrier, epochs):
    options = {"batch_size": GLOBAL_BATCH // count, "rank": rank, "world_size": count}
    with harness.image_loader(folder, **options) as loader:
        for passes in (1, epochs):
            barrier.wait()
            for _ in range(passes):
                for _ in loader:
                    pass
        barrier.wait()
        barrier.wait()


def run_ranks(folder, count, files):
    fork, epochs = multiprocessing.get_context("fork"), max(50_000 // files, 1)
    barrier, before = fork.Barrier(count + 1), shared_mebibytes()
    job = [
        fork.Process(target=run_rank, args=(folder, r, count, barrier, epochs))
        for r in range(count)
    ]
    for process in job:
        process.start()
    times = []
    for _ in range(3):
        barrier.wait()
        times.append(time.perf_counter())
    shared = shared_mebibytes() - before
    barrier.wait()
    for process in job:
        process.join()
    rows = files // GLOBAL_BATCH * GLOBAL_BATCH
    return {
        FIRST: rows / (times[1] - times[0]),
        LATER: rows * epochs / (times[2] - times[1]),
        SHARED: shared,
    }


def run_one(folder, **options):
    with harness.image_loader(folder, **options) as loader:
        first, _ = rate(loader), rate(loader)
        return {
            FIRST: first,
            LATER: rate(loader, least_seconds=4),
            SHARED: loader.stats().staged_bytes / 2**20,
        }


def run_at_a_quarter_core(folder):
    with harness.image_loader(folder, threads=1) as alone:
        rate(alone)
        pause = harness.BATCH / (rate(alone, least_seconds=3) / 4)
        with harness.image_loader(folder) as loader:
            rate(loader)
            start, cpu_start, steps = time.perf_counter(), time.process_time(), round(5 / pause)
            for step, _ in enumerate(itertools.islice(loader.repeat(), steps), 1):
                time.sleep(max(start + step * pause - time.perf_counter(), 0))
            seconds = time.perf_counter() - start
            return {
                LATER: steps * harness.BATCH / seconds,
                CPU: 100 * (time.process_time() - cpu_start) / seconds,
            }


def main():
    arguments = harness.parse_arguments(__doc__)
    harness.describe_machine()
    with harness.photo_folder(arguments) as folder, tempfile.TemporaryDirectory() as stage_dir:
        subprocess.run(
            [
                Path(sys.executable).with_name("infeed"),
                "stage",
                folder,
                "--dir",
                stage_dir,
                "--json",
            ],
            check=True,
            capture_output=True,
        )
        os.sync()
        half = sum(path.stat().st_size for path in Path(stage_dir).iterdir()) // 2
        contenders = {
            "1 rank": partial(run_ranks, folder, 1, arguments.files),
            "8 ranks": partial(run_ranks, folder, 8, arguments.files),
            "stage=False": partial(run_one, folder, stage=False),
            "room for half": partial(run_one, folder, stage=half),
            "second run, from a stage_dir": partial(run_one, folder, stage_dir=stage_dir),
            "a quarter of a core's output": partial(run_at_a_quarter_core, folder),
        }
        results = harness.race(contenders, arguments.rounds)
    harness.print_table(results)

    def ratio(title, one, other, figure, other_figure=None):
        print_ratio(
            title, median(results, one, figure) / median(results, other, other_figure or figure)
        )

    ratio("staged memory of 8 ranks, over one's", "8 ranks", "1 rank", SHARED)
    ratio("throughput of 8 ranks, over one's", "8 ranks", "1 rank", LATER)
    ratio("room for half of the entries, over stage=False", "room for half", "stage=False", LATER)
    second = "second run, from a stage_dir"
    ratio("a second run's first epoch, over its later ones", second, second, FIRST, LATER)
    print_ratio(
        "cores used for a quarter of one's output",
        median(results, "a quarter of a core's output", CPU) / 100,
    )


if __name__ == "__main__":
    main()
