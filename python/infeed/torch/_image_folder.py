"""Recognizes the torch data sets whose work infeed can do itself."""

import dataclasses
import os
import sys
from typing import Any

import numpy as np
import torch

import infeed
from infeed._core.errors import ConfigError
from infeed._loading.queue_loader import QueueLoader
from infeed.transforms import _torchvision


@dataclasses.dataclass(frozen=True)
class Work:
    """All that decides what an ImageFolder gives. Equal ones can share a loader."""

    samples: list[tuple[Any, int]]
    field: infeed.Image

    def make_loader(self, batch_size: int) -> QueueLoader:
        paths = [os.path.abspath(path) for path, _ in self.samples]
        data = infeed.open(
            {"image": paths, "label": np.array([label for _, label in self.samples])}
        )
        return QueueLoader(data, (self.field, infeed.Label()), batch_size)


def _reads_like(dataset: Any, kind: Any) -> bool:
    methods = ("__getitem__", "__getitems__", "__len__")
    return isinstance(dataset, kind) and all(
        getattr(type(dataset), name, None) is getattr(kind, name, None) for name in methods
    )


def unwrap(dataset: Any) -> tuple[Any, list[Any]]:
    """What lies under any Subsets, and their indices from the outside in."""
    subsets = []
    while _reads_like(dataset, torch.utils.data.Subset):
        subsets.append(np.asarray(dataset.indices))
        dataset = dataset.dataset
    return dataset, subsets


def work_of(dataset: Any) -> Work:
    """Raises ConfigError with the reason, if infeed cannot do it."""
    folder = sys.modules.get("torchvision.datasets.folder")
    if folder is None or not _reads_like(dataset, folder.DatasetFolder):
        raise ConfigError(f"its data set is a {type(dataset).__name__}, not an ImageFolder.")
    if dataset.loader not in (folder.default_loader, folder.pil_loader):
        raise ConfigError("its ImageFolder has a loader of its own.")
    if dataset.target_transform is not None or not all(
        isinstance(label, int | np.integer) for _, label in dataset.samples[:1]
    ):
        raise ConfigError("its labels are not the classes' numbers as they are.")
    steps = () if dataset.transform is None else dataset.transform
    field = infeed.Image("image", steps, layout="NCHW", root="/", exif=False)
    if not _torchvision.makes_tensors(steps):
        raise ConfigError("its transforms do not make tensors.")
    return Work(list(dataset.samples), field)
