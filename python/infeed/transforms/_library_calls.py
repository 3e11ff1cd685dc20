"""How each library's transforms are called, with random numbers that depend only on the row."""

import contextlib
import copy
import functools
import random
import re
import sys
import threading
from typing import Any

import numpy as np

from infeed.transforms._colour import Normalize
from infeed.transforms._libraries import derives_from, is_albumentations, name_in

Sample = dict[str, Any]  # As a JointLambda has it, but with the image in the library's form.

_TORCHVISION_IN_PLACE = (
    "ColorJitter",
    "GaussianBlur",
    "GaussianNoise",
    "JPEG",
    "LinearTransformation",
    "Normalize",
    "RandomChannelPermutation",
    "RandomErasing",
    "ToImage",
    "ToPureTensor",
)
_TORCH_DRAWS = re.compile(
    r"(rand|randn|randint)(_like)?|(bernoulli|normal)_?|(exponential|random|uniform)_"
    r"|multinomial|poisson|randperm|_sample_dirichlet"
)


@functools.cache
def _own_generator_mode() -> Any:
    """torch's generator is one for all threads, so this gives each draw on a thread another."""

    class OwnGenerator(sys.modules["torch"].overrides.TorchFunctionMode):  # type: ignore[misc]
        def __init__(self, seed: int) -> None:
            super().__init__()
            self._generator = sys.modules["torch"].Generator().manual_seed(seed)

        def __torch_function__(
            self, function: Any, _: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            kwargs, name = kwargs or {}, getattr(function, "__name__", "")
            if not _TORCH_DRAWS.fullmatch(name) or kwargs.get("generator") is not None:
                return function(*args, **kwargs)
            if name in ("rand_like", "randn_like"):  # Older releases take no generator for these.
                empty = sys.modules["torch"].empty_like(*args, **kwargs)
                draw = empty.uniform_ if name == "rand_like" else empty.normal_
                return draw(generator=self._generator)
            return function(*args, **kwargs | {"generator": self._generator})

    return OwnGenerator


def _seed_from(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


class Call:
    """Of any function from an image to an image."""

    is_joint = False

    def __init__(self, item: Any, has_crops: bool) -> None:
        self.item, self.has_crops = item, has_crops
        self.keeps_geometry = name_in("torchvision", item) in _TORCHVISION_IN_PLACE

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        has_torch = "torch" in sys.modules
        with _own_generator_mode()(_seed_from(rng)) if has_torch else contextlib.nullcontext():
            return self._apply(sample)

    def _apply(self, sample: Sample) -> Sample:
        image = sample["image"]
        if not self.has_crops:
            return {"image": self.item(image)}
        # After a FiveCrop, a function takes a tuple of crops, or their stack.
        return {"image": self.item(image[None] if hasattr(image, "shape") else (image,))[0]}


class _TorchvisionV2(Call):
    is_joint = True

    def _apply(self, sample: Sample) -> Sample:
        if not sample["masks"] and "boxes" not in sample:
            return {"image": self.item(sample["image"])}
        import torch
        from torchvision import tv_tensors

        image = sample["image"]
        is_tensor = isinstance(image, torch.Tensor)
        planar = [np.moveaxis(np.atleast_3d(mask), 2, 0) for mask in sample["masks"]]
        target: Sample = {"masks": list(map(tv_tensors.Mask, planar))}
        if "boxes" in sample:
            size = tuple(image.shape[1:]) if is_tensor else image.size[::-1]
            target["boxes"] = tv_tensors.BoundingBoxes(
                sample["boxes"], format="XYXY", canvas_size=size
            )
            target["labels"] = torch.from_numpy(sample["labels"])
        image, target = self.item(tv_tensors.Image(image) if is_tensor else image, target)
        masks = [np.moveaxis(mask.numpy(), 0, 2) for mask in target.pop("masks")]
        return {"image": image, "masks": masks} | {key: own.numpy() for key, own in target.items()}


class _Processor(Call):
    def _apply(self, sample: Sample) -> Sample:
        return {"image": self.item(sample["image"], return_tensors="pt")["pixel_values"][0]}


class _OwnNormalize(Call):
    def __init__(self, item: Any, has_crops: bool) -> None:
        super().__init__(item, has_crops)
        self.keeps_geometry = True

    def _apply(self, sample: Sample) -> Sample:
        image, moments = sample["image"], (self.item.mean, self.item.std)
        mean, std = (np.asarray(moment, np.float32).reshape(-1) for moment in moments)
        if not isinstance(image, np.ndarray):
            mean, std = (image.new_tensor(moment)[:, None, None] for moment in (mean, std))
        return {"image": (image - mean) / std}


class _Albumentations(Call):
    """A transform holds its generators and its last parameters, so each thread has a copy."""

    is_joint = True

    def __init__(self, item: Any, has_crops: bool) -> None:
        super().__init__(item, has_crops)
        self.keeps_geometry = _moves_nothing(item)
        self._copies = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Albumentations, (self.item, self.has_crops)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        masks = {
            f"mask{number or ''}": _narrowed(mask) for number, mask in enumerate(sample["masks"])
        }
        boxes = {"bboxes": sample["boxes"], "labels": sample["labels"]} if "boxes" in sample else {}
        compose = self._compose(tuple(masks), bool(boxes))
        compose.set_random_state(rng, random.Random(_seed_from(rng)))
        sys.modules["cv2"].setRNGSeed(_seed_from(rng))  # Each thread has its own.
        result = compose(image=sample["image"], **masks, **boxes)
        moved = {"boxes": result["bboxes"], "labels": result["labels"]} if boxes else {}
        return {"image": result["image"], "masks": [result[name] for name in masks], **moved}

    def _compose(self, masks: tuple[str, ...], has_boxes: bool) -> Any:
        copies, key = vars(self._copies), repr((masks, has_boxes))
        if key not in copies:
            boxes = {"format": "pascal_voc", "label_fields": ["labels"], "clip": True}
            copies[key] = sys.modules["albumentations"].Compose(
                [copy.deepcopy(self.item)],
                bbox_params=boxes if has_boxes else None,
                additional_targets=dict.fromkeys(masks[1:], "mask"),
            )
        return copies[key]


def _moves_nothing(item: Any) -> bool:
    if derives_from("albumentations", "BaseCompose", item):
        return all(map(_moves_nothing, item.transforms))
    return derives_from("albumentations", "ImageOnlyTransform", item)


def _narrowed(mask: Any) -> Any:
    """OpenCV has no int64, and albumentations takes bytes or floats everywhere."""
    is_bytes = mask.dtype.kind in "iu" and mask.min() >= 0 and mask.max() <= 255
    return mask.astype(np.uint8 if is_bytes else np.float32)


def call_of(item: Any, has_crops: bool) -> Call:
    if is_albumentations(item):
        return _Albumentations(item, has_crops)
    if isinstance(item, Normalize):
        return _OwnNormalize(item, has_crops)
    if derives_from("transformers", "BaseImageProcessor", item):
        return _Processor(item, has_crops)
    is_v2 = derives_from("torchvision.transforms.v2", "Transform", item)
    takes_samples = is_v2 and name_in("torchvision", item) != "Lambda"
    return (_TorchvisionV2 if takes_samples else Call)(item, has_crops)
