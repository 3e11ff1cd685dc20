"""Transforms that leave each pixel in its position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed.transforms._base import Range, Transform


@dataclass(frozen=True)
class ColorJitter(Transform):
    """Each is `(low, high)`, or the reach to either side of no change."""

    brightness: Range | None = None
    contrast: Range | None = None
    saturation: Range | None = None
    hue: Range | None = None

    def _factors(self, argument: str) -> list[float]:
        low, high = self._as_range(argument, middle=1)
        return [low if len(self._items(argument, ())) == 2 else max(low, 0), high]

    def _read(self, argument: str, kind: str, is_optional: bool) -> Any:
        return self._as_range(argument) if argument == "hue" else self._factors(argument)


@dataclass(frozen=True)
class RandomGrayscale(Transform):
    p: float = 0.1


@dataclass(frozen=True)
class Grayscale(Transform):
    """One channel goes with `Image(mode="L")`, and three with "RGB"."""

    num_output_channels: int = 1


@dataclass(frozen=True)
class RandomSolarize(Transform):
    """Inverts the levels from `threshold` on."""

    threshold: float
    p: float = 0.5


@dataclass(frozen=True)
class RandomPosterize(Transform):
    bits: int
    p: float = 0.5


@dataclass(frozen=True)
class RandomAdjustSharpness(Transform):
    sharpness_factor: float
    p: float = 0.5


@dataclass(frozen=True)
class RandomInvert(Transform):
    p: float = 0.5


@dataclass(frozen=True)
class RandomEqualize(Transform):
    p: float = 0.5


@dataclass(frozen=True)
class RandomAutocontrast(Transform):
    p: float = 0.5


@dataclass(frozen=True)
class RandomPhotometricDistort(Transform):
    """SSD's changes of colour, and a shuffle of the channels, each with the probability `p`."""

    brightness: Sequence[float] = (0.875, 1.125)
    contrast: Sequence[float] = (0.5, 1.5)
    saturation: Sequence[float] = (0.5, 1.5)
    hue: Sequence[float] = (-0.05, 0.05)
    p: float = 0.5


@dataclass(frozen=True)
class GaussianNoise(Transform):
    """On a scale from 0 to 1. Without `clip`, levels wrap around as in a tensor of bytes."""

    mean: float = 0.0
    sigma: float = 0.1
    clip: bool = True


@dataclass(frozen=True)
class GaussianBlur(Transform):
    """`kernel_size` is odd: one number, or `(width, height)`."""

    kernel_size: int | Sequence[int]
    sigma: Range = (0.1, 2.0)

    def _read_kernel_size(self) -> Any:
        sides = self._as_integers("kernel_size", 1, 2)
        return _native.Size(sides[-1], sides[0])

    def _read_sigma(self) -> list[float]:
        return (self._as_reals("sigma", 1, 2) * 2)[:2]


@dataclass(frozen=True)
class RandomErasing(Transform):
    """`value` is a level (after a `Normalize`, on its scale), one for each channel, or "random"."""

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: float | Sequence[float] | str = 0
    inplace: bool = False

    def _read_value(self) -> list[float]:
        if isinstance(self.value, str) and self.value != "random":
            raise arguments.refuse(self._name("value"), "numbers or 'random'", self.value)
        return [] if isinstance(self.value, str) else self._as_reals("value", 1, 3)


@dataclass(frozen=True)
class Normalize(Transform):
    """`(value / 255 - mean) / std`, with one entry for each channel or one for all."""

    mean: float | Sequence[float]
    std: float | Sequence[float]
    inplace: bool = False
