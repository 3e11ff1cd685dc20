"""From torchvision's objects, v1 and v2, to infeed's. It does not import torchvision."""

import dataclasses
import inspect
from typing import Any

from infeed import transforms
from infeed._core import arguments as _arguments
from infeed._core.errors import ConfigError
from infeed.transforms import _policies
from infeed.transforms._base import Transform
from infeed.transforms._mix import Mix

_WAY_OUT = (
    "For what infeed lacks, use infeed.transforms.Lambda(fn), which calls fn(pixels, rng). To "
    "move an image and its mask together, use an Apply field."
)
_CHANGE_NO_VALUE = ("Identity", "PILToTensor", "RGB", "ToImage", "ToPILImage", "ToPureTensor")
_FLOATS = ("float32", "float16", "bfloat16")


def _name_of(item: Any) -> str | None:
    """If it is torchvision's own, and not a subclass that may do anything."""
    kind = type(item)
    return kind.__name__ if kind.__module__.startswith("torchvision.transforms") else None


def _flattened(items: Any) -> list[Any]:
    if _name_of(items) == "Compose":
        items = items.transforms
    is_torch_list = type(items).__module__.startswith("torch.nn") and hasattr(items, "__iter__")
    if isinstance(items, list | tuple) or is_torch_list:
        return [leaf for item in items for leaf in _flattened(item)]
    return [items]


def makes_tensors(given: Any) -> bool:
    """Whether torchvision would end with a tensor, from a Pillow image."""
    kinds = [
        name
        for name in map(_name_of, _flattened(given))
        if name in ("ToPILImage", "ToTensor", "ToImage", "PILToTensor")
    ]
    return bool(kinds) and kinds[-1] != "ToPILImage"


class Chain:
    """A user's transforms, as infeed's own.

    infeed scales levels to floats only on their way into the batch, so a ToTensor is put off until
    something depends on it.
    """

    def __init__(self, given: Any, channels: int | None = None, fill_scale: int = 1) -> None:
        self.dtype: str | None = None
        self._channels = channels
        self._steps: list[Transform] = []
        self._fill_scale = fill_scale  # The levels in a fill of 1.
        self._put_off: Transform | None = None
        for item in _flattened(given):
            if isinstance(item, Transform):
                self._append(item)
            elif isinstance(item, Mix) or _name_of(item) in ("MixUp", "CutMix"):
                raise ConfigError(
                    f"{type(item).__name__} takes two rows. Pass it as Loader(mix=...)."
                )
            else:
                self._convert(item)

    def finished(self) -> tuple[Transform, ...]:
        self._scale_now()
        return tuple(self._steps)

    def _append(self, step: Transform) -> None:
        if _policies.contains([step], transforms.Normalize) or _policies.contains(
            [step], transforms.RandomErasing
        ):
            self._scale_now()
        self._steps.append(step)

    def _scale_now(self) -> None:
        if self._put_off is not None:
            self._steps.append(self._put_off)
            self._put_off, self._fill_scale = None, 1

    def _convert(self, item: Any) -> None:
        name = _name_of(item)
        if name in _CHANGE_NO_VALUE and getattr(item, "mode", None) is None:
            if name == "ToPILImage" and self._put_off is not None:
                self.dtype, self._put_off, self._fill_scale = None, None, 1
        elif name in ("ToTensor", "ToDtype", "ConvertImageDtype"):
            self._change_type(item)
        elif name == "Grayscale":
            if self._channels not in (None, item.num_output_channels) or (
                self._channels is None and item.num_output_channels == 1
            ):
                mode = "L" if item.num_output_channels == 1 else "RGB"
                raise ConfigError(
                    f"For {item!r}, pass Image(mode={mode!r}), and keep it out of a RandomApply."
                )
            self._append(transforms.RandomGrayscale(1))
        elif name == "RandomApply":
            inner = Chain(item.transforms, self._channels, self._fill_scale)
            self._append(transforms.RandomApply(inner.finished(), item.p))
        elif name in transforms.__all__ and name != "Lambda":
            try:
                self._append(self._namesake_of(item))
            except ConfigError as error:
                raise ConfigError(f"{error} {_WAY_OUT}") from None
        else:
            shown = f"torchvision's {name}" if name else repr(item)[:200]
            raise ConfigError(f"{shown} is not one of infeed.transforms. {_WAY_OUT}")

    def _change_type(self, item: Any) -> None:
        dtype = str(getattr(item, "dtype", "float32")).removeprefix("torch.")
        if dtype not in _FLOATS and (dtype != "uint8" or self.dtype is not None):
            raise ConfigError(
                f"{type(item).__name__}({dtype}) is not implemented: the type must be one of "
                f"{_FLOATS}, "
                f"or stay uint8. {_WAY_OUT}"
            )
        if dtype == "uint8":
            return
        normalized = _policies.contains(self._steps, transforms.Normalize)
        if self.dtype is None and not normalized:
            scales = getattr(item, "scale", True)
            self._put_off = transforms.Normalize(0, 1 if scales else 1 / 255)
            self._fill_scale = 255 if scales else 1
        self.dtype = dtype

    def _namesake_of(self, item: Any) -> Transform:
        name, is_v2 = type(item).__name__, ".v2." in type(item).__module__
        ours = getattr(transforms, name)
        known = {field.name for field in dataclasses.fields(ours)}
        arguments = {key: getattr(item, key) for key in known if hasattr(item, key)}
        for key, parameter in inspect.signature(type(item)).parameters.items():
            if key not in arguments and getattr(item, key, parameter.default) != parameter.default:
                raise ConfigError(f"{name}'s argument {key} is not implemented.")

        if name == "RandomCrop" and is_v2 and item.padding is not None:
            left, right, top, bottom = item.padding
            arguments["padding"] = (left, top, right, bottom)
        if name == "RandomErasing" and item.value is None:
            arguments["value"] = "random"
        if self._fill_scale != 1 and not isinstance(arguments.get("fill"), dict | None):
            arguments["fill"] = [
                round(part * self._fill_scale) for part in _arguments.listed(item.fill)
            ]
        result: Transform = ours(**arguments)
        return result


def mixes(given: Any) -> list[Mix]:
    if _name_of(given) == "RandomChoice" and len(set(given.p or [1])) == 1:
        given = given.transforms
    found = []
    for item in [] if given is None else _arguments.listed(given):
        if _name_of(item) in ("MixUp", "CutMix"):
            item = getattr(transforms, type(item).__name__)(item.alpha, item.num_classes)
        if not isinstance(item, Mix):
            raise _arguments.refuse(
                "mix", "a MixUp, a CutMix, or a list to choose from evenly", item
            )
        found.append(item)
    return found
