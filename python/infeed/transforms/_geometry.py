"""Transforms that move pixels. A `Mask` and `Boxes` follow them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from infeed import _native
from infeed.transforms._base import Fill, Range, Transform


@dataclass(frozen=True)
class Resize(Transform):
    """Resizes to `(height, width)`, or so that the shorter side is `size`."""

    size: int | Sequence[int]
    interpolation: Any = "bilinear"
    max_size: int | None = None
    antialias: bool | None = True


@dataclass(frozen=True)
class RandomResize(Transform):
    """Resizes so that the shorter side has a length from `min_size` to below `max_size`."""

    min_size: int
    max_size: int
    interpolation: Any = "bilinear"
    antialias: bool | None = True


@dataclass(frozen=True)
class RandomShortestSize(Transform):
    """Resizes so that the shorter side has one of the lengths, and the longer is within a bound."""

    min_size: int | Sequence[int]
    max_size: int | None = None
    interpolation: Any = "bilinear"
    antialias: bool | None = True


@dataclass(frozen=True)
class ScaleJitter(Transform):
    """Resizes to a random multiple of what fits in `target_size`, which is `(width, height)`."""

    target_size: Sequence[int]
    scale_range: Sequence[float] = (0.1, 2.0)
    interpolation: Any = "bilinear"
    antialias: bool | None = True

    def _read_target_size(self) -> Any:
        return _native.Size(*reversed(self._as_integers("target_size", 2)))


@dataclass(frozen=True)
class Letterbox(Transform):
    """Resizes to the largest size of the same aspect ratio that fits, and pads the rest.

    Without `center` it pads on the right and at the bottom. `PaddingMask` tells where.
    """

    size: int | Sequence[int]
    interpolation: Any = "bilinear"
    fill: Fill = 114
    center: bool = True
    enlarge: bool = True
    antialias: bool | None = True


@dataclass(frozen=True)
class FiveCrop(Transform):
    """The four corners and the middle, as `[batch, 5, ...]`."""

    size: int | Sequence[int]


@dataclass(frozen=True)
class TenCrop(Transform):
    """Those, and then the same of the flipped image, as `[batch, 10, ...]`."""

    size: int | Sequence[int]
    vertical_flip: bool = False


@dataclass(frozen=True)
class RandomZoomOut(Transform):
    """Puts the image at a random position on a larger one."""

    fill: Fill = 0
    side_range: Sequence[float] = (1.0, 4.0)
    p: float = 0.5


@dataclass(frozen=True)
class RandomIoUCrop(Transform):
    """SSD's crop. It needs a `Boxes` field, and removes the boxes whose centres it leaves out."""

    min_scale: float = 0.3
    max_scale: float = 1.0
    min_aspect_ratio: float = 0.5
    max_aspect_ratio: float = 2.0
    sampler_options: Sequence[float] | None = None
    trials: int = 40

    def _read_sampler_options(self) -> list[float]:
        usual = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]
        return usual if self.sampler_options is None else self._as_reals("sampler_options")


@dataclass(frozen=True)
class SanitizeBoundingBoxes(Transform):
    """Removes the boxes that have a shorter side or a smaller area than these, in pixels."""

    min_size: float = 1.0
    min_area: float = 1.0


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
