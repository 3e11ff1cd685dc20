"""Feeds a simulated accelerator from infeed, and from torch's DataLoader or else from Pillow."""

import argparse
import collections
import importlib.util
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import harness
import infeed
import photos
import torch_peer
from infeed._selftest import pillow_peer

SECONDS = 4


def feed(loader, images_per_second, least_seconds):
    """Whole epochs, but for a data set too large for that. Gives images a second."""
    steps = iter(loader)
    start, images = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < 5 * SECONDS:
        batch = next(steps, None)
        if batch is not None:
            images += len(batch[1])
            time.sleep(
                len(batch[1]) / images_per_second
            )  # Like a real one, it leaves the CPU free.
        elif seconds < least_seconds:
            steps = iter(loader)
        else:
            break
    return images / (time.perf_counter() - start)


def show(title, loader, speed):
    print(title)
    for epochs, least_seconds in (("first epoch", 0), ("later epochs", SECONDS)):
        rate = feed(loader, speed, least_seconds)
        bar = "#" * round(30 * rate / speed)
        print(
            f"  {epochs:13} [{bar:30}] {rate / speed:4.0%} busy, {rate:6,.0f} images/s", flush=True
        )


class PillowLoader:
    """The work of torch's DataLoader with torchvision, in a worker process for each core."""

    def __init__(self, pool, paths, batch):
        self._pool, self._paths, self._batch = pool, paths, batch

    def __iter__(self):
        paths, queued = random.sample(self._paths, len(self._paths)), collections.deque()
        for start in range(0, len(paths) - self._batch + 1, self._batch):
            queued.append(self._pool.submit(make_batch, paths[start : start + self._batch]))
            if len(queued) > 2 * harness.CORES:
                yield queued.popleft().result()
        yield from (future.result() for future in queued)


def make_batch(paths):
    return np.stack([pillow_peer.crop_and_flip(path) for path in paths]), paths


def show_peer(folder, data, batch, speed):
    if importlib.util.find_spec("torchvision"):
        peer = torch_peer.loader(folder, torch_peer.crop_and_flip(), batch, harness.CORES)
        return show("torch's DataLoader", peer, speed)
    paths = [data[record]["path"] for record in range(min(len(data), 20_000))]
    with ProcessPoolExecutor(harness.CORES) as pool:
        title = "Pillow in worker processes, as torch's DataLoader runs it"
        show(title, PillowLoader(pool, paths, batch), speed)


def compare(folder, speed):
    data = infeed.open(folder)
    batch = min(64, len(data))
    print(f"{len(data):,} photos, RandomResizedCrop(224) and flip, on {harness.CORES} cores.")
    print(
        f"The accelerator is simulated: it sleeps as if it trained {speed:,.0f} images a second.\n"
    )
    with harness.image_loader(folder, batch_size=batch) as ours:
        show_peer(folder, data, batch, speed)
        show("infeed", ours, speed)
        print(f"\n{ours.stats()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder of class folders")
    parser.add_argument("--speed", type=float, default=3000, help="the accelerator's images/s")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.data is None:
            print("No DATA was given, so this makes JPEGs from views of scikit-image's 8 photos.")
        try:
            compare(
                arguments.data or photos.make_from_bundled(Path(scratch), 1024), arguments.speed
            )
        except (infeed.Error, OSError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
