"""From torchvision's objects, v1 and v2, to infeed's."""

from __future__ import annotations

import dataclasses
import inspect
from typing import TYPE_CHECKING, Any

from infeed import transforms as T
from infeed._core import arguments as _arguments
from infeed._core.errors import ConfigError
from infeed.transforms._base import MaskFill, Transform
from infeed.transforms._foreign import Foreign, NotNativeError
from infeed.transforms._libraries import name_in

if TYPE_CHECKING:
    from infeed.transforms._chain import Chain


def convert(item: Any, chain: Chain) -> None:
    name = type(item).__name__
    if name in ("ToImage", "PILToTensor", "ToTensor"):
        chain.form = "tensor"
    if name in ("Identity", "PILToTensor", "RGB", "ToImage", "ToPureTensor"):
        return
    if name == "ToPILImage" and item.mode is None:
        chain.to_pillow()
    elif name in ("ToTensor", "ToDtype", "ConvertImageDtype"):
        dtype = _for_image(getattr(item, "dtype", "float32"))
        chain.change_type(dtype or chain.dtype or "uint8", getattr(item, "scale", True))
    elif name == "RandomApply":
        chain.append(T.RandomApply(chain.inner(item.transforms), item.p))
    elif name == "RandomChoice":
        chain.append(T.RandomChoice(chain.branches(item.transforms), item.p))
    elif name == "RandomOrder":
        chain.append(T.RandomOrder(chain.branches(item.transforms)))
    elif name == "Grayscale":
        chain.append(_grayscale(item, chain.channels))
    elif name == "GaussianNoise":
        chain.append(_noise(item, chain))
    elif name in T.__all__ and name != "Lambda":
        try:
            chain.append(*_namesake_of(item, chain.fill_scale))
        except ConfigError as error:
            raise NotNativeError from error
    else:
        raise NotNativeError


def leaves_boxes_as_they_are(item: Any) -> bool:
    """Within a chain, infeed's boxes are always clamped and xyxy."""
    name = name_in("torchvision", item)
    if name == "ConvertBoundingBoxFormat":
        given = str(getattr(item.format, "value", item.format)).lower()
        if given != "xyxy":
            raise ConfigError(f"In place of {item!r}, pass infeed.Boxes(format={given!r}).")
    return name in ("ConvertBoundingBoxFormat", "ClampBoundingBoxes")


def _for_kind(given: Any, *kinds: str) -> Any:
    """v2 takes some arguments as a dict from the type of the input."""
    by_name = {getattr(kind, "__name__", kind): value for kind, value in given.items()}
    return next((by_name[kind] for kind in (*kinds, "others") if kind in by_name), None)


def _for_image(given: Any) -> Any:
    return _for_kind(given, "Image", "Tensor") if isinstance(given, dict) else given


def _grayscale(item: Any, channels: int | None) -> Transform:
    if item.num_output_channels != (channels or 3):
        mode = "L" if item.num_output_channels == 1 else "RGB"
        raise ConfigError(
            f"For {item!r}, pass Image(mode={mode!r}), and keep it out of a RandomApply."
        )
    return T.RandomGrayscale(1)


def _noise(item: Any, chain: Chain) -> Transform:
    if not chain.has_floats:
        return Foreign(
            "LevelNoise",
            mean=(item.mean, item.mean),
            deviation=(item.sigma, item.sigma),
            per_channel=True,
            cuts_towards_zero=True,
            clip=item.clip,
        )
    if chain.fill_scale != 255 or not item.clip:
        raise NotNativeError  # Its results are no levels.
    return T.GaussianNoise(item.mean, item.sigma)


def _namesake_of(item: Any, fill_scale: int) -> list[Transform]:
    name, is_v2 = type(item).__name__, ".v2." in type(item).__module__
    ours = getattr(T, name)
    known = {field.name for field in dataclasses.fields(ours)}
    arguments = {key: getattr(item, key) for key in known if hasattr(item, key)}
    for key, parameter in inspect.signature(type(item)).parameters.items():
        is_given = getattr(item, key, parameter.default) != parameter.default
        if key not in arguments and key != "labels_getter" and is_given:
            raise NotNativeError

    if name == "Resize" and item.size is None:
        bound = {"size": (item.max_size, item.max_size), "covers": False, "rounding": "exact"}
        filters = {key: arguments[key] for key in ("interpolation", "antialias")}
        return [Foreign("MaxSize", **bound, **filters)]
    if name == "RandomCrop" and is_v2 and item.padding is not None:
        left, right, top, bottom = item.padding
        arguments["padding"] = (left, top, right, bottom)
    if name == "RandomErasing" and item.value is None:
        arguments["value"] = "random"
    if name == "RandomIoUCrop":
        arguments["sampler_options"] = item.options
    if name == "RandomSolarize":
        arguments["threshold"] = item.threshold * fill_scale
    of_masks: list[Transform] = []
    if isinstance(fill := arguments.get("fill"), dict):
        of_masks = [MaskFill(_for_kind(fill, "Mask") or 0)]
        fill = arguments["fill"] = _for_image(fill)
    if fill_scale != 1 and fill is not None:
        arguments["fill"] = [round(part * fill_scale) for part in _arguments.listed(fill)]
    return [ours(**arguments), *of_masks]
