"""Transforms that choose among others, or leave the choice to the user's code."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infeed._core import arguments
from infeed._core.errors import Error
from infeed._data import values
from infeed.transforms._base import Fill, Transform


@dataclass(frozen=True)
class RandAugment(Transform):
    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    interpolation: Any = "nearest"
    fill: Fill = None


@dataclass(frozen=True)
class TrivialAugmentWide(Transform):
    num_magnitude_bins: int = 31
    interpolation: Any = "nearest"
    fill: Fill = None


@dataclass(frozen=True)
class RandomApply(Transform):
    """Applies all of them with the probability `p`, or else none."""

    transforms: Sequence[Any]
    p: float = 0.5

    def __post_init__(self) -> None:
        from infeed.transforms._torchvision import Chain  # It builds these too.

        object.__setattr__(self, "transforms", Chain(self.transforms).finished())
        super().__post_init__()


@dataclass(frozen=True)
class Lambda(Transform):
    """Goes on with what `fn(pixels, rng)` returns: the way out for anything not native.

    `pixels` is uint8 of `(height, width, channels)`, and the result is the like, or a Pillow image.
    `rng` is a NumPy generator keyed by the seed, the epoch and the record. It runs on Python
    threads. A `Mask` does not follow what it does, so a loader with one warns, unless
    `keeps_geometry` promises that no pixel moves.
    """

    fn: Callable[[Any, np.random.Generator], Any]
    keeps_geometry: bool = False

    def _read_fn(self) -> Any:
        if not callable(self.fn):
            raise arguments.refuse("Lambda's fn", "a function of pixels and a generator", self.fn)
        reference = weakref.ref(self)  # The function may hold the loader.

        def call(pixels: Any, seed: int) -> Any:
            if (own := reference()) is None:
                raise Error("The loader is closed. Build a new one.")
            returned = own.fn(pixels, np.random.default_rng(seed))
            result = (
                values.plain(returned)
                if hasattr(returned, "__array_interface__") or hasattr(returned, "__array__")
                else None
            )
            if not isinstance(result, np.ndarray):
                raise arguments.refuse("What a Lambda returns", "an array of pixels", returned)
            return result

        return call


def to_native(transforms: Sequence[Transform]) -> list[Any]:
    return [transform._to_native() for transform in transforms]


def contains(transforms: Sequence[Transform], kind: type) -> bool:
    return any(
        isinstance(one, kind) or (isinstance(one, RandomApply) and contains(one.transforms, kind))
        for one in transforms
    )
