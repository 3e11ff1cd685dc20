"""Transforms that choose among others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from infeed.transforms._base import Fill, Transform
from infeed.transforms._lambdas import Lambda as Lambda  # Released pickles find it here.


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
class AutoAugment(Transform):
    """`policy` is "imagenet", "cifar10" or "svhn"."""

    policy: Any = "imagenet"
    interpolation: Any = "nearest"
    fill: Fill = None


@dataclass(frozen=True)
class AugMix(Transform):
    """Blends the image with changed copies of it, so no mask or box can follow."""

    severity: int = 3
    mixture_width: int = 3
    chain_depth: int = -1
    alpha: float = 1.0
    all_ops: bool = True
    interpolation: Any = "bilinear"
    fill: Fill = None


@dataclass(frozen=True)
class _Container(Transform):
    transforms: Sequence[Any]

    def __post_init__(self) -> None:
        from infeed.transforms._chain import Chain  # It builds these too.

        own = Chain.in_container()
        is_sequence = isinstance(self, RandomApply)
        converted = own.inner(self.transforms) if is_sequence else own.branches(self.transforms)
        object.__setattr__(self, "transforms", converted)
        super().__post_init__()


@dataclass(frozen=True)
class RandomApply(_Container):
    """Applies all of them with the probability `p`, or else none."""

    p: float = 0.5


@dataclass(frozen=True)
class RandomChoice(_Container):
    """Applies one of them. `p` has a weight for each."""

    p: Sequence[float] | None = None


@dataclass(frozen=True)
class RandomOrder(_Container):
    """Applies all of them, in a random order."""
