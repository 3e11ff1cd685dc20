"""From what timm's `create_transform` makes, to infeed's transforms."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from infeed import transforms as T
from infeed._core import arguments
from infeed._core.errors import ConfigError
from infeed.transforms._base import Transform
from infeed.transforms._foreign import Foreign, NotNativeError
from infeed.transforms._libraries import name_in

if TYPE_CHECKING:
    from infeed.transforms._chain import Chain


def convert(item: Any, chain: Chain) -> None:
    name = type(item).__name__
    if name in ("MaybeToTensor", "MaybePILToTensor", "ToNumpy", "ToTensor"):
        if name == "ToTensor" or (name == "MaybeToTensor" and chain.form != "tensor"):
            chain.change_type(getattr(item, "dtype", "float32"), scales=name != "ToTensor")
        chain.form = "tensor"
    elif name not in _CONVERTERS or (name == "RandomErasing" and not chain.has_floats):
        raise NotNativeError
    else:
        try:
            chain.append(_CONVERTERS[name](item))
        except ConfigError as error:
            raise NotNativeError from error


def _with_any_filter(interpolation: Any, make: Callable[[Any], Transform]) -> Transform:
    steps = [make(one) for one in arguments.listed(interpolation)]
    return steps[0] if len(steps) == 1 else T.RandomChoice(steps)


def _resized_crop(item: Any) -> Transform:
    return _with_any_filter(
        item.interpolation, lambda one: T.RandomResizedCrop(item.size, item.scale, item.ratio, one)
    )


def _resize_keep_ratio(item: Any) -> Transform:
    members = {key: value for key, value in vars(item).items() if key != "interpolation"}
    return _with_any_filter(
        item.interpolation, lambda one: Foreign("ResizeKeepRatio", **members, interpolation=one)
    )


def _crop_or_pad(item: Any) -> Transform:
    is_random = type(item).__name__ == "RandomCropOrPad"
    return Foreign(
        "CropOrPad",
        size=item.size,
        crop="random" if is_random else "center_to_even",
        pad="random" if is_random else "center",
        to_multiples=False,
        padding_mode=item.padding_mode,
        fill=item.fill,
    )


def _operation(item: Any) -> Transform:
    if name_in("timm", item) != "AugmentOp":
        raise NotNativeError
    step = _with_any_filter(
        item.kwargs["resample"],
        lambda interpolation: Foreign(
            "TimmOperation",
            name=item.name,
            magnitude=item.magnitude,
            magnitude_std=max(item.magnitude_std, 0),
            magnitude_max=item.magnitude_max or 10,
            translate_pixels=item.hparams.get("translate_const", 0),
            translate_share=item.hparams.get("translate_pct", 0.45),
            interpolation=interpolation,
            fill=item.kwargs["fillcolor"],
        ),
    )
    return step if item.prob >= 1 else T.RandomApply([step], item.prob)


def _rand_augment(item: Any) -> Transform:
    weights = item.choice_weights
    return Foreign(
        "SomeOf",
        transforms=tuple(map(_operation, item.ops)),
        weights=[1] * len(item.ops) if weights is None else arguments.listed(weights),
        count=item.num_layers,
        replaces=weights is None,
        keeps_order=False,
    )


def _auto_augment(item: Any) -> Transform:
    return T.RandomChoice([list(map(_operation, operations)) for operations in item.policy])


def _aug_mix(item: Any) -> Transform:
    operations = tuple(map(_operation, item.ops))
    return Foreign(
        "TimmAugMix",
        transforms=operations,
        alpha=item.alpha,
        width=item.width,
        depth=item.depth,
        blended=item.blended,
    )


def _erasing(item: Any) -> Transform:
    return Foreign(
        "TimmErasing",
        p=item.probability,
        scale=(item.min_area, item.max_area),
        ratio=tuple(map(math.exp, item.log_aspect_ratio)),
        count=(item.min_count, item.max_count),
        mode=item.mode,
    )


_CONVERTERS: dict[str, Callable[[Any], Transform]] = {
    "RandomResizedCropAndInterpolation": _resized_crop,
    "ResizeKeepRatio": _resize_keep_ratio,
    "CenterCropOrPad": _crop_or_pad,
    "RandomCropOrPad": _crop_or_pad,
    "TrimBorder": lambda item: T.Pad(-item.border_size),
    "AugmentOp": _operation,
    "RandAugment": _rand_augment,
    "AutoAugment": _auto_augment,
    "AugMixAugment": _aug_mix,
    "RandomErasing": _erasing,
}
