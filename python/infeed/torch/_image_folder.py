"""Recognizes the torch data sets whose work infeed can do itself."""

import dataclasses
import itertools
import os
import sys
from typing import Any, NamedTuple

import numpy as np
import torch

import infeed
from infeed._core.errors import ConfigError
from infeed._loading.queue_loader import QueueLoader
from infeed.transforms import FiveCrop, RandomApply, TenCrop, _base
from infeed.transforms._foreign import Foreign
from infeed.transforms._lambdas import InPython

_USE_READ_IMAGE = (
    "For most of the gain, let its __getitem__ call infeed.read_image(path, transform), if it does "
    "not yet."
)


@dataclasses.dataclass(frozen=True)
class Work:
    """All that decides what a data set gives. Equal ones can share a loader."""

    samples: list[tuple[Any, int]]
    images: Any  # An Image field, or a list of them where a row has several views.

    def make_loader(self, batch_size: int) -> QueueLoader:
        paths = [os.path.abspath(path) for path, _ in self.samples]
        data = infeed.open(
            {"image": paths, "label": np.array([label for _, label in self.samples])}
        )
        return QueueLoader(data, [self.images, infeed.Label()], batch_size)


class _Folder(NamedTuple):
    samples: list[tuple[Any, int]]
    transform: Any
    mode: str = "RGB"


def _reads_like(dataset: Any, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    methods = ("__getitem__", "__getitems__", "__len__")
    return (
        kind is not None
        and isinstance(dataset, kind)
        and all(getattr(type(dataset), one, None) is getattr(kind, one, None) for one in methods)
    )


def unwrap(dataset: Any) -> tuple[Any, list[Any]]:
    """What lies under any Subsets, and their indices from the outside in."""
    subsets = []
    while _reads_like(dataset, torch.utils.data.__name__, "Subset"):
        subsets.append(np.asarray(dataset.indices))
        dataset = dataset.dataset
    return dataset, subsets


def work_of(dataset: Any) -> Work:
    """Raises ConfigError with the reason and what to change, if infeed cannot do it."""
    if _reads_like(dataset, torch.utils.data.__name__, "ConcatDataset"):
        return _joined([_work_of_part(part) for part in dataset.datasets])
    folder = _folder_of(dataset)
    if dataset.target_transform is not None or not all(
        isinstance(label, int | np.integer) for _, label in folder.samples[:1]
    ):
        raise ConfigError(
            "its labels are not the classes' numbers as they are. Change them in the loop instead."
        )
    from infeed.torch import _multi_crop  # It needs Pillow, as these data sets do.

    chains = _multi_crop.chains_of(folder.transform)
    images = [_field_of(chain, folder.mode) for chain in chains or [folder.transform]]
    return Work(list(folder.samples), images if chains else images[0])


def _folder_of(dataset: Any) -> _Folder:
    if _reads_like(dataset, "torchvision.datasets.folder", "DatasetFolder"):
        module = sys.modules["torchvision.datasets.folder"]
        if dataset.loader not in (module.default_loader, module.pil_loader):
            raise ConfigError("its ImageFolder has a loader of its own. Leave that out.")
        return _Folder(dataset.samples, dataset.transform)
    if not _reads_like(dataset, "timm.data.dataset", "ImageDataset"):
        name = type(dataset).__name__
        raise ConfigError(f"its data set is a {name}, not an ImageFolder. {_USE_READ_IMAGE}")
    if not _reads_like(
        dataset.reader, "timm.data.readers.reader_image_folder", "ReaderImageFolder"
    ):
        raise ConfigError("its ImageDataset reads no folder. Open its files with infeed.open().")
    mode = getattr(dataset, "input_img_mode", "RGB")
    if (
        dataset.load_bytes
        or getattr(dataset, "additional_features", None)
        or mode not in ("RGB", "L")
    ):
        raise ConfigError(
            "its ImageDataset gives more than RGB or grey images and labels. Use an infeed.Loader."
        )
    return _Folder(dataset.reader.samples, dataset.transform, mode)


def _field_of(transform: Any, mode: str) -> infeed.Image:
    steps = () if transform is None else transform
    field = infeed.Image("image", steps, layout="NCHW", mode=mode, root="/", exif=False)
    for step in _base.walk(field.transforms):
        if isinstance(step, InPython):
            name = getattr(getattr(step.fn, "__self__", step), "name", type(step).__name__)
            raise ConfigError(
                f"its transform {name} runs in Python. Replace it with one of infeed.transforms, "
                "or use an infeed.Loader, which runs the rest of the chain natively."
            )
        if isinstance(step, FiveCrop | TenCrop):
            raise ConfigError(
                f"it has a {type(step).__name__}. An infeed.Loader stacks those natively."
            )
    if not field._makes_tensors:
        raise ConfigError("its transforms do not make tensors. End them with ToTensor or ToImage.")
    return field


def _work_of_part(part: Any) -> Work:
    dataset, subsets = unwrap(part)
    work = work_of(dataset)
    samples = work.samples
    try:
        for indices in reversed(subsets):
            samples = [samples[index] for index in indices.tolist()]
    except (IndexError, TypeError) as error:
        raise ConfigError(f"a Subset's indices do not fit its data set ({error}).") from None
    return Work(samples, work.images)


def _joined(parts: list[Work]) -> Work:
    samples = [sample for part in parts for sample in part.samples]
    first = parts[0].images
    if all(part.images == first for part in parts):
        return Work(samples, first)
    fields = [part.images for part in parts]
    if not all(
        isinstance(one, infeed.Image) and (one.mode, one.dtype) == (first.mode, first.dtype)
        for one in fields
    ):
        raise ConfigError(
            "the parts of its ConcatDataset give different types or views. Make them alike."
        )
    by_part = Foreign(
        "ByRecord",
        transforms=tuple(RandomApply(field.transforms, 1) for field in fields),
        ends=list(itertools.accumulate(len(part.samples) for part in parts)),
    )
    return Work(samples, dataclasses.replace(first, transforms=[by_part]))
