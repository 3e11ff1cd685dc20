"""The checks of batches on a device."""

import collections
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import infeed
from infeed._selftest.device import Device
from infeed._selftest.result import Result
from infeed._selftest.workload import Workload

_OWN_RANK: dict[str, Any] = {"shuffle": True, "world_size": 1}
_STEPS_CHECKED = 48
_LEAST_SHARE_OF_SYNTHETIC = 0.98
_LEAST_OVERLAP = 0.8


def check_intact(device: Device, workload: Workload) -> Result:
    """The device lags behind the loop, which drops most batches at once and holds the rest.

    So a buffer that is reused too early, on the host or on the device, changes what is read.
    """
    data, image = infeed.open(workload.folder), workload.fields()[0]
    rows = 16 * device.chips
    with device.loader(data, image, batch_size=rows, **_OWN_RANK) as loader:
        copies, held = [], {}
        for step, batch in enumerate(itertools.islice(loader.repeat(), _STEPS_CHECKED)):
            copies.append(device.copy_after_work(batch, products=1 if device.is_cpu else 20))
            if step % 5 == 0:
                held[step] = batch
    with infeed.Loader(data, image, batch_size=rows, stage=False, **_OWN_RANK) as reference:
        wrong = {
            step
            for step, array in [*enumerate(copies), *held.items()]
            if not np.array_equal(device.to_numpy(array), reference.batch(step))
        }
    if wrong:
        return Result("batches intact", "FAILED", f"the steps {sorted(wrong)} arrived changed")
    return Result("batches intact", "ok", f"all {_STEPS_CHECKED} steps, while buffers were reused")


def _seconds_per_step(
    device: Device, step: Callable[[Any], Any], batches: Iterator[Any], seconds: float
) -> float:
    """The loop may run two steps ahead of the device, so that neither idles nor a queue grows."""
    for _ in range(3):
        device.wait(step(next(batches)))
    queued: collections.deque[Any] = collections.deque()
    start, steps = time.perf_counter(), 0
    while steps < 2 or time.perf_counter() - start < seconds:
        queued.append(step(next(batches)))
        steps += 1
        if len(queued) > 2:
            device.wait(queued.popleft())
    device.wait(queued[-1])
    return (time.perf_counter() - start) / steps


def measure_copy(device: Device, workload: Workload) -> Iterator[Result]:
    rows, row_bytes = 128 * device.chips, workload.side**2 * 3
    data = infeed.open({"pixels": np.ones((2 * rows, row_bytes), np.uint8)})
    with device.loader(data, infeed.Array("pixels"), batch_size=rows, **_OWN_RANK) as loader:

        def seconds_with(products: int, batches: Iterator[Any]) -> float:
            def step(batch: Any) -> Any:
                return device.copy_after_work(batch, products)

            return _seconds_per_step(device, step, batches, workload.seconds / 2)

        copy = seconds_with(0, loader.repeat())
        speed = rows * row_bytes / copy / 1e9
        text = f"{speed:.1f} GB/s, which is {rows / copy:,.0f} images/s"
        yield Result("copy to the device", "ok", text, {"gigabytes_per_second": speed})

        products = max(1, round(2 * copy / (seconds_with(8, loader.synthetic()) / 8)))
        added = seconds_with(products, loader.repeat()) - seconds_with(products, loader.synthetic())
        hidden = min(max(1 - added / copy, 0), 1)
        text = f"{hidden:.0%} of a copy's {copy * 1e3:.1f} ms is hidden behind the step before"
        figures = {"hidden_share": hidden}
        yield Result("overlap", "ok" if hidden >= _LEAST_OVERLAP else "slow", text, figures)


def measure_training(device: Device, workload: Workload) -> Iterator[Result]:
    rows = 4 if device.is_cpu else device.chips * (256 if device.memory_gib > 30 else 64)
    rows = min(rows, workload.photos)
    train = device.resnet_step()

    def speed_on(batches: Iterator[Any]) -> float:
        seconds = workload.seconds * (1 if device.is_cpu else 4)
        return rows / _seconds_per_step(device, lambda batch: train(*batch), batches, seconds)

    def compared(name: str, speed: float, least: float) -> Result:
        share = speed / synthetic
        text = f"{speed:,.0f} images/s, {share:.1%} of the synthetic speed"
        figures = {"images_per_second": speed, "share_of_synthetic": share}
        return Result(name, "ok" if share >= least else "slow", text, figures)

    data = infeed.open(workload.folder)
    with device.loader(data, workload.fields(), batch_size=rows, **_OWN_RANK) as loader:
        for _ in loader:  # This epoch stages the photos.
            pass
        synthetic = speed_on(loader.synthetic())
        text = f"{synthetic:,.0f} images/s in batches of {rows}"
        yield Result("ResNet-50, synthetic", "ok", text, {"images_per_second": synthetic})
        # On a CPU the model and the loader compete for the cores, so there is no target.
        least = 0 if device.is_cpu else _LEAST_SHARE_OF_SYNTHETIC
        yield compared("ResNet-50, infeed", speed_on(loader.repeat()), least)
    peer = device.peer_batches(workload, rows)
    if isinstance(peer, str):
        yield Result("ResNet-50, torch's loader", "skipped", peer)
    else:
        yield compared("ResNet-50, torch's loader", speed_on(peer), 0)


def run_all(devices: list[Device], workload: Workload) -> Iterator[tuple[str, Result]]:
    """Checks every device, and times the first."""
    for device in devices:
        yield device.name, check_intact(device, workload)
    first = devices[0]
    if first.is_cpu:
        yield first.name, Result("copy and overlap", "skipped", "there is no accelerator")
    else:
        yield from ((first.name, result) for result in measure_copy(first, workload))
    yield from ((first.name, result) for result in measure_training(first, workload))
