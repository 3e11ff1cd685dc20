"""Whether a stream of shards that are sorted by label trains as well as a global shuffle.

Each of Fashion-MNIST's images carries 100 kB of padding, as a photo would weigh. So the 64 tar
shards are 6 GB, and a stream's windows hold a sixteenth of them.
"""

import itertools
import os
import tarfile
import tempfile
from io import BytesIO
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")

import numpy as np
import torch

import accuracy
import harness
import infeed

SHARDS, PADDING, BATCH = 64, 100_000, 256


def write_shards(folder):
    data = accuracy.fashion("train")
    for shard, numbers in enumerate(np.array_split(np.arange(len(data)), SHARDS)):
        with tarfile.open(folder / f"{shard:02}.tar", "w", format=tarfile.GNU_FORMAT) as tar:
            for number in numbers:
                np.save(image := BytesIO(), data[number]["image"])
                members = {"npy": image.getvalue(), "cls": b"%d" % data[number]["label"]}
                for name, content in (members | {"padding": bytes(PADDING)}).items():
                    (info := tarfile.TarInfo(f"{number}.{name}")).size = len(content)
                    tar.addfile(info, BytesIO(content))
    return sorted(map(str, folder.glob("*.tar")))


def from_infeed(function, paths, seed):
    fields = (infeed.Image("npy", mode="L", dtype="float32"), infeed.Label("cls"))
    options = {"lanes": 1} if function is infeed.open else {}
    return infeed.torch.Loader(
        function(paths), fields, batch_size=BATCH, shuffle=True, seed=seed, **options
    ).repeat()


def batched(samples):
    samples = iter(samples)
    while rows := list(itertools.islice(samples, BATCH)):
        images = np.array([row["npy"] for row in rows], np.float32) / 255
        yield torch.from_numpy(images), torch.tensor([row["cls"] for row in rows])


def from_webdataset(paths, seed, buffer):
    import webdataset

    data = webdataset.WebDataset(paths, shardshuffle=SHARDS, detshuffle=True, seed=seed)
    data = data.shuffle(buffer, initial=buffer, seed=seed).decode()
    return batched(itertools.chain.from_iterable(itertools.repeat(data)))


def from_datasets(paths, seed, buffer):
    import datasets

    data = datasets.load_dataset("webdataset", data_files=paths, streaming=True, split="train")
    data = data.select_columns(["npy", "cls"])
    passes = (
        data.shuffle(seed=100 * seed + epoch, buffer_size=buffer) for epoch in itertools.count()
    )
    return batched(itertools.chain.from_iterable(passes))


def main():
    arguments = harness.parse_arguments(__doc__)
    harness.describe_machine("torch", "webdataset", "datasets")
    buffer = (2 * 384 << 20) // PADDING  # As much memory as a stream's windows take.
    with tempfile.TemporaryDirectory() as scratch:
        paths = write_shards(Path(scratch))
        contenders = {
            "a global shuffle": lambda seed: from_infeed(infeed.open, paths, seed),
            "infeed.stream": lambda seed: from_infeed(infeed.stream, paths, seed),
            f"WebDataset, a buffer of {buffer:,}": lambda seed: from_webdataset(
                paths, seed, buffer
            ),
            f"datasets, a buffer of {buffer:,}": lambda seed: from_datasets(paths, seed, buffer),
        }
        for name, batches in contenders.items():
            steps = 2 * 60_000 // BATCH
            found = [
                accuracy.fit_fashion(batches(seed), steps, seed) for seed in range(arguments.rounds)
            ]
            accuracy.print_row(name, found, ".2%")


if __name__ == "__main__":
    main()
