"""For `Loader(mix=...)`."""

from dataclasses import dataclass
from typing import Any

from infeed import _native
from infeed.transforms._base import Declared


@dataclass(frozen=True)
class Mix(Declared):
    alpha: float = 1.0
    num_classes: int | None = None
    label_smoothing: float = 0.0

    def _to_native(self) -> Any:
        return _native.make_mix(self._native_name(), self._read)


class MixUp(Mix):
    """Blends two rows. Each keeps a share of itself that is drawn from Beta(alpha, alpha).

    `num_classes` is by default the number of the Label's or the data set's classes.
    """


class CutMix(Mix):
    """Like `MixUp`, but the two rows swap a box."""
