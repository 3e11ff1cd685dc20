"""From transformers' image processors to infeed's transforms."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from infeed import transforms as T
from infeed._core.errors import ConfigError
from infeed.transforms._base import Transform
from infeed.transforms._foreign import Foreign, NotNativeError

if TYPE_CHECKING:
    from infeed.transforms._chain import Chain

# DINOv2 has BiT's.
_KNOWN = re.compile(r"(ViT|DeiT|CLIP|Siglip|Bit|Detr)ImageProcessor(Fast|Pil)?")


def convert(item: Any, chain: Chain) -> None:
    if hasattr(item, "image_processor"):  # Such as a CLIPProcessor, which has a tokenizer too.
        chain.add(item.image_processor)
        return
    if not (known := _KNOWN.fullmatch(type(item).__name__)):
        raise NotNativeError
    try:
        steps = _steps_of(item.to_dict(), is_detr=known[1] == "Detr")
    except ConfigError as error:
        raise NotNativeError from error
    chain.append(*steps)
    chain.form = "tensor"


def _steps_of(settings: dict[str, Any], is_detr: bool) -> list[Transform]:
    steps: list[Transform] = []
    size = {key: side for key, side in (settings.get("size") or {}).items() if side}
    if settings.get("do_resize"):
        steps.append(_resize(size, settings.get("resample", 2)))
    if settings.get("do_center_crop"):
        crop = {"size": _sides(settings["crop_size"]), "crop": "center", "pad": "center"}
        steps.append(
            Foreign("CropOrPad", **crop, to_multiples=False, padding_mode="constant", fill=0)
        )
    if settings.get("do_rescale") or settings.get("do_normalize"):
        unit = 255 * (settings["rescale_factor"] if settings.get("do_rescale") else 1)
        normalizes = settings.get("do_normalize")
        moments = (settings["image_mean"], settings["image_std"]) if normalizes else (0, 1)
        steps.append(T.Normalize(*((np.asarray(moment) / unit).tolist() for moment in moments)))
    if settings.get("do_pad") and (frame := _frame(settings.get("pad_size"), size, is_detr)):
        steps.append(Foreign("PadToFit", size=frame, pads_with_zero=True))
    return steps


def _sides(size: dict[str, int], prefix: str = "") -> tuple[int, int]:
    return size[f"{prefix}height"], size[f"{prefix}width"]


def _resize(size: dict[str, int], interpolation: Any) -> Transform:
    if size.keys() == {"height", "width"}:
        return T.Resize(_sides(size), interpolation)
    if size.keys() == {"shortest_edge"}:
        return T.Resize(size["shortest_edge"], interpolation)
    if size.keys() == {"shortest_edge", "longest_edge"}:
        edges = {"shortest": size["shortest_edge"], "longest": size["longest_edge"]}
        return Foreign("DetrResize", **edges, interpolation=interpolation)
    if size.keys() == {"max_height", "max_width"}:
        bound = {"size": _sides(size, "max_"), "covers": False, "rounding": "down"}
        return Foreign("MaxSize", **bound, interpolation=interpolation, antialias=True)
    raise NotNativeError


def _frame(pad_size: Any, size: dict[str, int], is_detr: bool) -> tuple[int, int] | None:
    """The processor pads to the largest image of a batch, and a fixed shape must fit any."""
    if pad_size:
        return _sides(pad_size)
    if is_detr and "longest_edge" in size:
        return size["longest_edge"], size["longest_edge"]
    return _sides(size, "max_") if "max_height" in size else None
