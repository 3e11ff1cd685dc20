"""From a user's transforms, of any library, to infeed's own."""

from collections.abc import Callable
from typing import Any

from infeed._core import arguments
from infeed._core.errors import ConfigError
from infeed.transforms import _albumentations, _python_steps, _timm, _torchvision, _transformers
from infeed.transforms._base import Transform, contains, walk
from infeed.transforms._colour import Normalize, RandomErasing
from infeed.transforms._foreign import Foreign, NotNativeError
from infeed.transforms._geometry import FiveCrop, SanitizeBoundingBoxes, TenCrop
from infeed.transforms._libraries import name_in
from infeed.transforms._mix import is_mix
from infeed.transforms._policies import RandomApply

_CONVERTERS: dict[str, Callable[[Any, "Chain"], None]] = {
    "torchvision": _torchvision.convert,
    "timm": _timm.convert,
    "albumentations": _albumentations.convert,
    "transformers": _transformers.convert,
}
_FLOATS = ("float32", "float16", "bfloat16")


class _NeedsFloatsError(NotNativeError, ConfigError):
    """A container's step works on floats in Python, so the whole container must."""


def _items_of(given: Any) -> list[Any] | None:
    """If it only applies them in turn."""
    if name_in("torchvision", given) == "Compose":
        return list(given.transforms)
    is_torch_list = name_in("torch.nn", given) and hasattr(given, "__iter__")
    return list(given) if isinstance(given, list | tuple) or is_torch_list else None


class Chain:
    """infeed scales levels to floats only on their way into the batch, so a ToTensor is put off
    until something depends on it."""

    def __init__(self, channels: int | None) -> None:
        self.channels = channels
        self.dtype: str | None = None
        self.form = "pillow"  # What the library would have here: that, "tensor" or "array".
        self.fill_scale = 1  # The levels in a fill of 1.
        self._steps: list[Transform] = []
        self._put_off: Transform | None = None
        self._outer: Chain | None = None
        self._tail: _python_steps.FloatSteps | None = None

    @staticmethod
    def in_container() -> "Chain":
        """For one of infeed's own, which knows nothing of the chain that it will be in."""
        return Chain(None)

    @property
    def is_normalized(self) -> bool:
        above = self._outer is not None and self._outer.is_normalized
        return above or contains(self._steps, Normalize)

    @property
    def has_floats(self) -> bool:
        above = self._outer is not None and self._outer.has_floats
        return above or self.dtype is not None or self.is_normalized

    def add(self, item: Any) -> "Chain":
        if (items := _items_of(item)) is not None:
            for one in items:
                self.add(one)
        elif is_mix(item):
            raise ConfigError(f"{type(item).__name__} takes two rows. Pass it as Loader(mix=...).")
        elif _torchvision.leaves_boxes_as_they_are(item):
            pass
        elif self._tail is not None:
            self._add_to_tail(self._tail, item)
        elif isinstance(item, Transform):
            self.append(item)
        else:
            self._convert(item)
        return self

    def append(self, *steps: Transform) -> None:
        for step in steps:
            if any(map(_works_on_floats, walk([step]))):
                self._scale_now()
            self._steps.append(step)

    def finished(self) -> tuple[Transform, ...]:
        self._scale_now()
        return (*self._steps, *([] if self._tail is None else [self._tail.finished()]))

    def inner(self, given: Any) -> tuple[Transform, ...]:
        """The steps of a container that stands here."""
        own = Chain(self.channels)
        own.form, own.fill_scale, own._outer = self.form, self.fill_scale, self
        return own.add(given).finished()

    def branches(self, given: Any) -> tuple[Transform, ...]:
        """The same, with one step for each item."""
        converted = map(self.inner, _items_of(given) or arguments.listed(given))
        return tuple(own[0] if len(own) == 1 else RandomApply(own, 1) for own in converted)

    def change_type(self, dtype: Any, scales: bool) -> None:
        name = str(dtype).removeprefix("torch.")
        if name not in _FLOATS and (name != "uint8" or self.dtype is not None):
            raise ConfigError(
                f"A change to {name} is not implemented: the type must be one of {_FLOATS}, or "
                "stay uint8. Use an Apply field."
            )
        if name == "uint8":
            return
        if self.dtype is None and not self.is_normalized:
            self._put_off = Normalize(0, 1 if scales else 1 / 255)
            self.fill_scale = 255 if scales else 1
        self.dtype = name

    def to_pillow(self) -> None:
        self.form = "pillow"
        if self._put_off is not None:
            self.dtype, self._put_off, self.fill_scale = None, None, 1

    def run_in_python(self, item: Any) -> None:
        if not callable(item):
            raise arguments.refuse("Each of an Image's transforms", "a transform", item)
        if isinstance(item, type):
            raise ConfigError(
                f"The class {item.__name__} is not one of infeed.transforms. Call it to make one."
            )
        has_crops = contains(self._steps, FiveCrop | TenCrop)
        step = _python_steps.PythonStep(item, self.form, has_crops)
        if not self.has_floats:
            self.form, gives_floats = step.probe(self.channels or 3)
            if not gives_floats:
                return self.append(step.as_transform())
        if self._outer is not None:
            raise _NeedsFloatsError(
                f"{step.name} works on floats in Python, which ends infeed's part of a chain. Put "
                "it after its container, or use its own library's container."
            )
        self._tail = _python_steps.FloatSteps(step, takes_levels=not self.has_floats)
        self.change_type(self.dtype or "float32", scales=True)
        return self._scale_now()

    def _add_to_tail(self, tail: _python_steps.FloatSteps, item: Any) -> None:
        if type(item).__name__ == SanitizeBoundingBoxes.__name__:
            self._steps.append(SanitizeBoundingBoxes(item.min_size, item.min_area))
        elif name_in("torchvision", item) in ("ToDtype", "ConvertImageDtype"):
            self.change_type(item.dtype, scales=False)
        else:
            tail.add(item)
            self.form = "tensor" if name_in("albumentations", item) == "ToTensorV2" else self.form

    def _scale_now(self) -> None:
        if self._put_off is not None:
            self._steps.append(self._put_off)
            self._put_off, self.fill_scale = None, 1

    def _convert(self, item: Any) -> None:
        library = next((name for name in _CONVERTERS if name_in(name, item)), None)
        if library is not None:
            try:
                return _CONVERTERS[library](item, self)
            except NotNativeError:
                pass
        return self.run_in_python(item)


def _works_on_floats(step: Transform) -> bool:
    is_timms_erasing = isinstance(step, Foreign) and step.struct == "TimmErasing"
    return is_timms_erasing or isinstance(step, Normalize | RandomErasing)
