"""From albumentations' objects to infeed's transforms, with OpenCV's arithmetic."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from infeed import transforms as T
from infeed._core import arguments
from infeed._core.errors import ConfigError
from infeed.transforms._base import MaskFill, Transform
from infeed.transforms._foreign import Foreign, NotNativeError
from infeed.transforms._libraries import derives_from

if TYPE_CHECKING:
    from infeed.transforms._chain import Chain

# By OpenCV's constants.
_AREA = 3
_FILTERS = {
    0: "nearest",
    1: "bilinear",
    2: "bicubic",
    _AREA: "bilinear",
    4: "lanczos",
    5: "bilinear",
}
_BORDERS = {0: "constant", 1: "edge", 2: "symmetric", 4: "reflect"}

Steps = Sequence[Transform]


def convert(item: Any, chain: Chain) -> None:
    name = type(item).__name__
    if item.p < 1 and name in ("Normalize", "ToTensorV2"):
        raise NotNativeError
    if item.p < 1:
        chain.append(T.RandomApply(chain.inner(_certain(item)), item.p))
    elif name in ("Compose", "Sequential"):
        filters = _box_filters(item)
        for one in item.transforms:
            chain.add(one)
            if derives_from("albumentations", "DualTransform", one) or hasattr(one, "transforms"):
                chain.append(*filters)
    elif name == "OneOf" and item.transforms:
        branches = chain.branches([_certain(one) for one in item.transforms])
        chain.append(T.RandomChoice(branches, item.transforms_ps))
    elif name == "SomeOf" and item.transforms:
        branches = chain.branches(item.transforms)
        drawing = {"count": item.n, "replaces": item.replace, "keeps_order": True}
        chain.append(Foreign("SomeOf", transforms=branches, weights=[1] * len(branches), **drawing))
    elif name == "ToTensorV2":
        chain.form = "tensor"
    else:
        chain.append(*_steps_of(item, chain.has_floats))


def _certain(item: Any) -> Any:
    """Its probability is drawn natively, so that a step in Python costs only when it applies."""
    certain = copy.copy(item)
    certain.p = 1
    return certain


def _box_filters(compose: Any) -> list[Transform]:
    processor = getattr(compose, "processors", {}).get("bboxes")
    if processor is None:
        return []
    names = ("min_width", "min_height", "min_area", "min_visibility")
    bounds = {name: getattr(processor.params, name) for name in names}
    ratio = getattr(processor.params, "max_accept_ratio", None)
    return (
        [Foreign("FilterBoxes", **bounds, max_ratio=ratio)] if ratio or any(bounds.values()) else []
    )


def _steps_of(item: Any, has_floats: bool) -> Steps:
    name = type(item).__name__
    converters = _OF_ANY_TYPE if has_floats else _OF_ANY_TYPE | _OF_LEVELS
    if name not in converters or getattr(item, "mask_interpolation", 0) != 0:
        raise NotNativeError
    try:
        steps = converters[name](item)
        fill = getattr(item, "fill_mask", None)
        pads = getattr(item, "pad_if_needed", True) and getattr(item, "border_mode", 0) == 0
        return steps if fill is None or not pads else [*steps, MaskFill(_whole(fill))]
    except (ConfigError, KeyError) as error:
        raise NotNativeError from error


def _whole(fill: Any) -> int:
    if not isinstance(fill, int | float) or fill != int(fill):
        raise NotNativeError
    return int(fill)


def _with_opencv(item: Any, step: Transform) -> Steps:
    area = getattr(item, "area_for_downscale", None)
    if area == "image_mask":
        raise NotNativeError
    by_area, shrinks = item.interpolation == _AREA, area is not None
    return [
        Foreign("WithOpenCvResize", transforms=(step,), by_area=by_area, shrinks_by_area=shrinks)
    ]


def _resize(item: Any) -> Steps:
    return _with_opencv(item, T.Resize((item.height, item.width), _FILTERS[item.interpolation]))


def _resized_crop(item: Any) -> Steps:
    crop = T.RandomResizedCrop(item.size, item.scale, item.ratio, _FILTERS[item.interpolation])
    return _with_opencv(item, crop)


def _max_size(item: Any) -> Steps:
    if item.max_size is None:
        sizes = [tuple(side or 0 for side in item.max_size_hw)]
    else:
        sizes = [(side, side) for side in arguments.listed(item.max_size)]
    members = {
        "covers": type(item).__name__ == "SmallestMaxSize",
        "rounding": "nearest",
        "interpolation": _FILTERS[item.interpolation],
        "antialias": True,
    }
    steps = [Foreign("MaxSize", size=size, **members) for size in sizes]
    return _with_opencv(item, steps[0] if len(steps) == 1 else T.RandomChoice(steps))


def _border(item: Any) -> dict[str, Any]:
    return {"padding_mode": _BORDERS[item.border_mode], "fill": item.fill}


def _pad_if_needed(item: Any) -> Steps:
    least, divisors = (
        (item.min_height, item.min_width),
        (item.pad_height_divisor, item.pad_width_divisor),
    )
    if None in least and None in divisors:
        raise NotNativeError
    size = {"size": divisors if None in least else least, "to_multiples": None in least}
    return [Foreign("CropOrPad", **size, crop="none", pad=item.position, **_border(item))]


def _crop(item: Any) -> Steps:
    rules = {
        "crop": "random" if type(item).__name__ == "RandomCrop" else "center",
        "pad": item.pad_position if item.pad_if_needed else "none",
        "to_multiples": False,
    }
    return [Foreign("CropOrPad", size=(item.height, item.width), **rules, **_border(item))]


def _affine(item: Any) -> Steps:
    if _FILTERS[item.interpolation] == "lanczos":
        raise NotNativeError
    none, one = {"x": (0, 0), "y": (0, 0)}, {"x": (1, 1), "y": (1, 1)}
    pixels = getattr(item, "translate_px", None)
    ranges = {
        "scale": getattr(item, "scale", one),
        "shift": pixels or getattr(item, "translate_percent", None) or none,
        "shear": getattr(item, "shear", none),
    }
    flags = ("keep_ratio", "balanced_scale", "fit_output", "crop_border")
    affine = Foreign(
        "OpenCvAffine",
        **{f"{name}_{axis}": sorted(own[axis]) for name, own in ranges.items() for axis in "xy"},
        **{flag: getattr(item, flag, False) for flag in flags},
        **_border(item),
        shifts_by_pixels=pixels is not None,
        degrees=sorted(item.limit if type(item).__name__ == "Rotate" else item.rotate),
        interpolation=_FILTERS[item.interpolation],
        moves_ellipses=item.rotate_method == "ellipse",
    )
    return [affine]


def _brightness_contrast(item: Any) -> Steps:
    limits = {"brightness": sorted(item.brightness_limit), "contrast": sorted(item.contrast_limit)}
    flags = {name: getattr(item, name) for name in ("brightness_by_max", "ensure_safe_range")}
    return [Foreign("BrightnessContrast", **limits, **flags)]


def _hue_saturation_value(item: Any) -> Steps:
    limits = map(sorted, (item.hue_shift_limit, item.sat_shift_limit, item.val_shift_limit))
    return [
        Foreign(
            "HueSaturationValue", **dict(zip(("hue", "saturation", "value"), limits, strict=True))
        )
    ]


def _color_jitter(item: Any) -> Steps:
    names = ("brightness", "contrast", "saturation", "hue")
    return [Foreign("OpenCvColorJitter", **{name: sorted(getattr(item, name)) for name in names})]


def _noise(item: Any) -> Steps:
    if item.noise_scale_factor != 1:
        raise NotNativeError
    moments = {"mean": item.mean_range, "deviation": item.std_range}
    return [
        Foreign(
            "LevelNoise",
            **moments,
            per_channel=item.per_channel,
            cuts_towards_zero=False,
            clip=True,
        )
    ]


def _dropout(item: Any) -> Steps:
    is_named = isinstance(item.fill, str)
    if is_named and item.fill not in ("random", "random_uniform"):
        raise NotNativeError
    dropout = Foreign(
        "CoarseDropout",
        holes=item.num_holes_range,
        height=item.hole_height_range,
        width=item.hole_width_range,
        paint=item.fill if is_named else "fill",
        fill=0 if is_named else item.fill,
        erases_masks=item.fill_mask is not None,
    )
    return [dropout]


def _normalize(item: Any) -> Steps:
    if item.normalization != "standard":
        raise NotNativeError
    unit = item.max_pixel_value / 255
    return [
        T.Normalize(*((np.asarray(moment) * unit).tolist() for moment in (item.mean, item.std)))
    ]


_Converters = dict[str, Callable[[Any], Steps]]
_OF_ANY_TYPE: _Converters = {
    "Resize": _resize,
    "LongestMaxSize": _max_size,
    "SmallestMaxSize": _max_size,
    "PadIfNeeded": _pad_if_needed,
    "RandomCrop": _crop,
    "CenterCrop": _crop,
    "RandomResizedCrop": _resized_crop,
    "HorizontalFlip": lambda _: [T.RandomHorizontalFlip(1)],
    "VerticalFlip": lambda _: [T.RandomVerticalFlip(1)],
    "Transpose": lambda _: [Foreign("Transpose", turns=False)],
    "RandomRotate90": lambda _: [Foreign("Transpose", turns=True)],
    "Rotate": _affine,
    "ShiftScaleRotate": _affine,
    "Affine": _affine,
    "GaussianBlur": lambda item: [
        Foreign("OpenCvBlur", kernel_size=item.blur_limit, sigma=item.sigma_limit)
    ],
    "CoarseDropout": _dropout,
    "NoOp": lambda _: [],
}
_OF_LEVELS: _Converters = {
    "RandomBrightnessContrast": _brightness_contrast,
    "HueSaturationValue": _hue_saturation_value,
    "ColorJitter": _color_jitter,
    "GaussNoise": _noise,
    "Normalize": _normalize,
}
