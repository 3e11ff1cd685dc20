"""`--loader torch`: torch's DataLoader, behind the few calls that the recipes make on infeed's."""

import itertools
import math
import os
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision.transforms import v2

import infeed
from job import Job


class Photos:
    """As torchvision's ImageFolder, for the same records as infeed's loader has."""

    def __init__(self, data: infeed.Dataset, transforms: list[Any]) -> None:
        self._paths = data["path"] if "path" in data.columns else [""]
        if not os.path.isfile(self._paths[0]):
            raise infeed.ConfigError("--loader torch reads only a local folder of class folders.")
        self.labels = list(map(int, data["label"]))
        *moves, normalize = transforms
        self._transform = v2.Compose(
            [*moves, v2.ToImage(), v2.ToDtype(torch.float32, scale=True), normalize]
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, record: int) -> dict[str, Any]:
        image = self._transform(Image.open(self._paths[record]).convert("RGB"))
        return {"image": image, "label": self.labels[record]}


class _Rows:
    """This rank's records for each step: shuffled and endless, or one padded epoch."""

    def __init__(
        self, records: int, job: Job, rank_and_size: tuple[int, int], shuffle: bool
    ) -> None:
        self.first_step = 0
        self._records, self._size, self._seed = records, job.global_batch_size, job.options.seed
        self._rank_and_size, self._shuffle = rank_and_size, shuffle
        self.per_epoch = records // self._size if shuffle else math.ceil(records / self._size)
        if self.per_epoch == 0 or self._size % rank_and_size[1]:
            raise infeed.ConfigError(
                f"A batch of {self._size} does not fit {records} records on "
                f"{rank_and_size[1]} ranks."
            )

    def __iter__(self) -> Iterator[list[int]]:
        first, skipped = divmod(self.first_step, self.per_epoch)
        for epoch in itertools.count(first) if self._shuffle else [0]:
            order = np.arange(self._records)
            if self._shuffle:
                np.random.default_rng([self._seed, epoch]).shuffle(order)
            rank, ranks = self._rank_and_size
            steps = np.resize(order, (self.per_epoch, ranks, self._size // ranks))[:, rank]
            yield from steps[skipped if epoch == first else 0 :].tolist()


class Batches:
    """Its workers persist, and in training they read ahead across epochs."""

    def __init__(self, dataset: Any, job: Job, devices: Any, shuffle: bool, **more: Any) -> None:
        self._devices, self._records = devices, len(dataset)
        self._state = {"records": len(dataset), "global_batch_size": job.global_batch_size}
        self._state["labels_checksum"] = zlib.crc32(np.asarray(dataset.labels, np.int64).tobytes())
        ranks = len(devices.from_all(0))
        self._rows = _Rows(len(dataset), job, (devices.rank, ranks), shuffle)
        workers = job.options.workers
        if workers is None:
            workers = max(1, len(os.sched_getaffinity(0)) * devices.hosts // ranks)
        self._loader = torch.utils.data.DataLoader(
            dataset,
            batch_sampler=self._rows,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=job.options.device == "cuda",
            generator=torch.Generator().manual_seed(job.options.seed * 2**20 + devices.rank),
            **more,
        )

    def __len__(self) -> int:
        return self._rows.per_epoch

    def __iter__(self) -> Iterator[Any]:
        yield from self._devices.to_device(self._loader)

    def repeat(self, start_step: int) -> Iterator[Any]:
        self._rows.first_step = start_step
        yield from self

    def gather(self, outputs: list[tuple[Any, ...]]) -> tuple[Any, ...]:
        columns = ([self._devices.joined(part) for part in c] for c in zip(*outputs, strict=True))
        return tuple(
            torch.cat([torch.as_tensor(part).cpu() for part in column])[: self._records]
            for column in columns
        )

    def gather_state(self, step: int) -> dict[str, int]:
        return self._state | {"step": step}

    def load_state_dict(self, state: dict[str, int]) -> None:
        if state != self.gather_state(state["step"]):
            raise infeed.ConfigError(f"The checkpoint is of {state}, and this is {self._state}.")
