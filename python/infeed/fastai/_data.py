import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from fastai.data.core import DataLoaders, TfmdDL
from fastai.data.transforms import Category, IntToFloatTensor, Normalize
from fastai.losses import BaseLoss, CrossEntropyLossFlat
from fastai.torch_core import TensorCategory, TensorImage, TensorMask, default_device
from fastai.vision import data as _registers_show_batch  # noqa: F401
from fasttransform.cast import explode_types

import infeed.torch
from infeed import transforms as T
from infeed._core import structure
from infeed._core.errors import ConfigError
from infeed._data.blend import Data
from infeed._device import device_loader
from infeed._device import scaling as _scaling
from infeed._fields import columns

_TYPES: dict[type, Any] = {
    infeed.Image: TensorImage,
    infeed.Mask: TensorMask,
    infeed.Label: TensorCategory,
}
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def dataloaders(
    train: Data,
    valid: infeed.Dataset,
    fields: Sequence[Any] | None = None,
    valid_fields: Sequence[Any] | None = None,
    *,
    bs: int = 64,
    size: int = 224,
    device: Any = None,
    path: str | os.PathLike[str] = ".",
    **options: Any,
) -> Any:
    """Gives `DataLoaders`, for `fit`, `show_batch`, `get_preds`, `predict` and `export`.

    Args:
        fields: The inputs and then the target. Images become NCHW floats. By default a random crop
            of `size` with a flip and ImageNet's normalization, and the label.
        valid_fields: By default the same, or with the default `fields` a center crop.
        **options: For `infeed.torch.Loader`. Every rank reads all of `valid`. A stream or a blend
            needs `steps_per_epoch`.
    """
    if fields is None:
        fields = _usual_fields(T.RandomResizedCrop(size), T.RandomHorizontalFlip())
        valid_fields = valid_fields or _usual_fields(T.Resize(size * 8 // 7), T.CenterCrop(size))
    if (
        not isinstance(fields, tuple | list)
        or len(fields) < 2
        or len(structure.leaves(fields)) != len(fields)
    ):
        raise ConfigError("fields must be a tuple of the inputs and then the target.")
    if "mix" in options:
        raise ConfigError(
            "fastai's losses and metrics take class numbers. "
            "Use its MixUp callback in place of mix."
        )
    if not isinstance(valid, infeed.Dataset) or not (
        isinstance(train, infeed.Dataset) or options.get("steps_per_epoch")
    ):
        raise ConfigError(
            "fastai counts its batches. Give a stream or a blend steps_per_epoch, and validate on "
            "a data set, such as the part that a stream's split() gives."
        )
    if "batch_size" in options:
        bs = options.pop("batch_size")
    vocab = (fields[-1].classes or train.classes) if isinstance(fields[-1], infeed.Label) else None
    valid_fields = columns.with_classes(valid_fields or fields, valid, vocab)
    device = default_device() if device is None else torch.device(device)
    loaders = [
        InfeedDL(
            _Records(data, device_loader.map_images(_as_floats, tuple(own)), vocab, options),
            bs,
            shuffle=training,
            drop_last=training,
            device=device,
        )
        for data, own, training in [(train, fields, True), (valid, valid_fields, False)]
    ]
    for loader in loaders:
        loader.after_batch.add(_decoders(loader.dataset.fields[0]))
        len(loader)  # What cannot work is refused here.
    return DataLoaders(*loaders, path=path, device=device)


def _usual_fields(*steps: Any) -> tuple[Any, ...]:
    return infeed.Image("image", [*steps, T.Normalize(*_IMAGENET)]), infeed.Label()


def _as_floats(image: infeed.Image) -> infeed.Image:
    return dataclasses.replace(image, layout="NCHW", dtype=image.dtype or "float32")


class _Scaled(IntToFloatTensor):
    """infeed has done it. This is here to be undone for display."""

    def __call__(self, batch: Any, **_: Any) -> Any:
        return batch


class _Normalized(Normalize):
    """The same. It also keeps `vision_learner` from normalizing a second time."""

    def __call__(self, batch: Any, **_: Any) -> Any:
        return batch


def _decoders(field: Any) -> list[Any]:
    scaling = _scaling.scaling_of(field) if isinstance(field, infeed.Image) else None
    if scaling is None:
        return []
    if not any(
        isinstance(step, T.Normalize) and step != T.Normalize(0, 1) for step in field.transforms
    ):
        return [_Scaled()]
    deviation = 1 / (255 * scaling.scale)
    return [
        _Scaled(),
        _Normalized(
            *(torch.from_numpy(part[None]) for part in (-scaling.bias * deviation, deviation))
        ),
    ]


@dataclasses.dataclass(eq=False)
class _Records:
    """What fastai asks of a data set. Without `data` it is the empty one of an exported learner."""

    data: Data | None
    fields: tuple[Any, ...]
    vocab: Any
    options: dict[str, Any]
    n_inp: int = 0

    def __post_init__(self) -> None:
        self.n_inp = self.n_inp or len(self.fields) - 1

    def __len__(self) -> int:
        if isinstance(self.data, infeed.Stream | infeed.Blend):
            return int(self.options["steps_per_epoch"])  # fastai wants some number here.
        return 0 if self.data is None else len(self.data)

    @property
    def loss_func(self) -> BaseLoss:
        if isinstance(self.fields[-1], infeed.Label | infeed.Mask):
            return CrossEntropyLossFlat(axis=1 if isinstance(self.fields[-1], infeed.Mask) else -1)
        raise AttributeError("loss_func")

    def new_empty(self) -> "_Records":
        kept = {key: self.options[key] for key in ("channels_last",) if key in self.options}
        return dataclasses.replace(self, data=None, options=kept)

    def of_inputs(self, items: Any) -> "_Records":
        """For `test_dl` and `predict`: a data set, or a list of file names, images or arrays."""
        inputs = self.fields[: self.n_inp]
        if not isinstance(items, infeed.Dataset):
            if len(inputs) != 1 or not isinstance(inputs[0], infeed.Image):
                raise ConfigError(
                    "Give the items as a data set from infeed.open(), with the inputs' columns."
                )
            named = isinstance(items[0], str | os.PathLike)
            items = infeed.open(
                {inputs[0].column: [os.path.abspath(item) if named else item for item in items]}
            )
            inputs = (dataclasses.replace(inputs[0], root="/" if named else None),)
        return dataclasses.replace(self.new_empty(), data=items, fields=inputs)

    def decode(self, item: tuple[Any, ...], full: bool = True) -> tuple[Any, ...]:
        *inputs, target = item
        if self.vocab is None or len(inputs) != self.n_inp or np.ndim(target) != 0:
            return item
        return (*inputs, Category(self.vocab[int(target)]))


class InfeedDL(TfmdDL):
    """Its batches come whole from an infeed loader, and then go through `after_batch`."""

    def __init__(self, dataset: _Records, bs: int = 64, **kwargs: Any) -> None:
        if "get_idxs" in kwargs:  # That is get_preds, which wants the records in order.
            kwargs |= {"shuffle": False, "drop_last": False}
        super().__init__(
            dataset, bs, **kwargs | {"num_workers": 0, "do_setup": False, "indexed": True}
        )
        self._loaders: dict[Any, infeed.torch.Loader] = {}

    @property
    def loader(self) -> infeed.torch.Loader:
        records = self.dataset
        key = (self.bs, self.shuffle, self.drop_last, self.device)
        if key not in self._loaders:
            options = {"device": self.device, "shuffle": self.shuffle} | records.options
            if not self.drop_last:
                options |= {"last": "short", "rank": 0, "world_size": 1, "on_error": "raise"}
                for name in (
                    "global_batch_size",
                    "weights",
                    "repeats",
                    "steps_per_epoch",
                    "buckets",
                ):
                    options.pop(name, None)
            if "global_batch_size" not in options:
                options["batch_size"] = self.bs
            self._loaders = {key: infeed.torch.Loader(records.data, records.fields, **options)}
        return self._loaders[key]

    def __len__(self) -> int:
        return len(self.loader) if len(self.dataset) else 0

    def __iter__(self) -> Iterator[Any]:
        self.before_iter()
        self.after_batch.split_idx = 0 if self.shuffle else 1
        yield from map(self._finished, self.loader)
        self.after_iter()

    def _finished(self, batch: Any) -> Any:
        kinds = [_TYPES.get(type(field)) for field in self.dataset.fields]
        return self.after_batch(
            tuple(kind(part) if kind else part for kind, part in zip(kinds, batch, strict=True))
        )

    def one_batch(self) -> Any:
        """It leaves the loader's position as it is."""
        return self._finished(self.loader.batch(self.loader._state().step if self.shuffle else 0))

    def _one_pass(self) -> None:
        self._n_inp, self._types = self.dataset.n_inp, explode_types(self.one_batch())

    def get_idxs(self) -> list[int]:
        return list(range(len(self.dataset)))

    def create_batches(self, indices: Any) -> Any:
        raise ConfigError(
            "infeed makes whole batches, sharded already, and fastai would shard twice. "
            "Give the learner cbs=[infeed.fastai.InfeedCallback()]."
        )

    def new(self, dataset: Any = None, cls: Any = None, **kwargs: Any) -> Any:
        if dataset is not None and not isinstance(dataset, _Records):
            dataset = self.dataset.of_inputs(dataset)
        made = super().new(dataset, cls, **kwargs)
        if dataset is None:
            made._loaders = dict(self._loaders)
        return made
