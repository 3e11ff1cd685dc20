"""How the speed of making batches grows from one core to all."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import infeed
from infeed import _native
from infeed._selftest.result import Result
from infeed._selftest.workload import Workload

_LEAST_EFFICIENCY = 0.85
_MOST_CORES_JUDGED = 16
_ROWS = 256


def _cpus_by_core() -> list[list[int]]:
    """The CPUs that this process may use, with the threads of one physical core together."""
    cores: dict[str, list[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), []).append(cpu)
    return list(cores.values())


def _images_per_second(workload: Workload, cpus: list[int], stage: bool) -> float:
    os.sched_setaffinity(0, cpus)  # The loader's threads inherit it.
    with _loader(workload, threads=len(cpus), stage=stage) as loader:
        steps = loader.repeat()
        next(steps)
        start, rows = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < workload.seconds:
            rows += len(next(steps)[1])
    return rows / seconds


def _loader(workload: Workload, threads: int | None, stage: bool) -> infeed.Loader:
    return infeed.Loader(
        infeed.open(workload.folder),
        workload.fields(),
        batch_size=min(_ROWS, workload.photos),
        shuffle=True,
        world_size=1,
        threads=threads,
        stage="auto" if stage else False,
    )


def measure(workload: Workload) -> Iterator[Result]:
    cores = _cpus_by_core()
    cpus = [core[0] for core in cores] + [cpu for core in cores for cpu in core[1:]]
    usable = _native.usable_cores()
    counts = sorted({*(2**n for n in range(usable.bit_length())), usable})
    with _loader(workload, threads=None, stage=True) as keeps_photos_staged:
        for _ in keeps_photos_staged:
            pass
        alone = 0.0
        for count in counts:
            first, later = (_images_per_second(workload, cpus[:count], s) for s in (False, True))
            alone = alone or later
            efficiency = later / alone / count
            is_judged = count <= min(len(cores), _MOST_CORES_JUDGED)
            yield Result(
                f"{count} {'core' if count <= len(cores) else 'thread'}{'s' * (count > 1)}",
                "slow" if is_judged and efficiency < _LEAST_EFFICIENCY else "ok",
                f"{later:,.0f} images/s staged ({efficiency:.0%} efficient), {first:,.0f} unstaged",
                {"cpus": count, "staged": later, "unstaged": first, "efficiency": efficiency},
            )
