"""Transforms that move pixels. A `Mask` follows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from infeed.transforms._base import Fill, Range, Transform


@dataclass(frozen=True)
class Resize(Transform):
    """Resizes to `(height, width)`, or so that the shorter side is `size`."""

    size: int | Sequence[int]
    interpolation: Any = "bilinear"
    max_size: int | None = None
    antialias: bool | None = True


@dataclass(frozen=True)
class CenterCrop(Transform):
    """Crops the middle. A smaller image is first padded with black."""

    size: int | Sequence[int]


@dataclass(frozen=True)
class RandomCrop(Transform):
    """Pads, then crops at a uniformly random position."""

    size: int | Sequence[int]
    padding: int | Sequence[int] | None = None
    pad_if_needed: bool = False
    fill: Fill = 0
    padding_mode: str = "constant"


@dataclass(frozen=True)
class RandomResizedCrop(Transform):
    """Crops a random share of the area at a random aspect ratio, and resizes that to `size`."""

    size: int | Sequence[int]
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Any = "bilinear"
    antialias: bool | None = True


@dataclass(frozen=True)
class ResizedCrop(Transform):
    """Crops a fixed box and resizes it to `size`. What lies outside the image is black."""

    top: int
    left: int
    height: int
    width: int
    size: int | Sequence[int]
    interpolation: Any = "bilinear"
    antialias: bool | None = True


@dataclass(frozen=True)
class RandomHorizontalFlip(Transform):
    p: float = 0.5


@dataclass(frozen=True)
class RandomVerticalFlip(Transform):
    p: float = 0.5


@dataclass(frozen=True)
class Pad(Transform):
    """`padding` is for all sides, `(across, down)` or `(left, top, right, bottom)`."""

    padding: int | Sequence[int]
    fill: Fill = 0
    padding_mode: str = "constant"


@dataclass(frozen=True)
class RandomRotation(Transform):
    degrees: Range
    interpolation: Any = "nearest"
    expand: bool = False
    center: Sequence[float] | None = None
    fill: Fill = 0

    def _read_degrees(self) -> list[float]:
        return self._as_range("degrees")


@dataclass(frozen=True)
class RandomAffine(Transform):
    degrees: Range
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: Range | None = None
    interpolation: Any = "nearest"
    fill: Fill = 0
    center: Sequence[float] | None = None

    def _read_degrees(self) -> list[float]:
        return self._as_range("degrees")

    def _read_translate(self) -> list[float]:
        return [0, 0] if self.translate is None else self._as_pair("translate")

    def _read_scale(self) -> list[float]:
        return [1, 1] if self.scale is None else self._as_pair("scale")

    def _read_shear_x(self) -> list[float]:
        return self._as_range("shear", counts=(1, 2, 4))[:2]

    def _read_shear_y(self) -> list[float]:
        return self._as_range("shear", counts=(1, 2, 4))[2:] or [0, 0]


@dataclass(frozen=True)
class RandomPerspective(Transform):
    distortion_scale: float = 0.5
    p: float = 0.5
    interpolation: Any = "bilinear"
    fill: Fill = 0
