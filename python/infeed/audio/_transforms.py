import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from infeed._core import arguments
from infeed._data.dataset import Dataset
from infeed.audio._base import AudioTransform, interval, reals


@dataclasses.dataclass(frozen=True)
class SpecAugment(AudioTransform):
    """Warps and masks a spectrogram's real frames, with the probability `p`.

    Each mask's width is drawn from zero to below `freq_width` or `time_width`, and a time mask
    covers less than `time_share` of the real frames. A frame moves by at most `time_warp`. The
    masks have `value`, or by default the mean of the real frames.
    """

    freq_masks: int = 2
    freq_width: int = 27
    time_masks: int = 2
    time_width: int = 100
    time_share: float = 0.2
    time_warp: int = 0
    value: float | None = None
    p: float = 1


@dataclasses.dataclass(frozen=True)
class SpeedPerturb(AudioTransform):
    """Plays the clip faster or slower by one of the factors, which changes its pitch too.

    It must come first. It never slows a clip that fits its row so much that it no longer does.
    """

    factors: Sequence[float] = (0.9, 1.0, 1.1)

    _read_factors = staticmethod(reals)


@dataclasses.dataclass(frozen=True)
class Gain(AudioTransform):
    """Changes the loudness by `db`, a number or `(low, high)`. `clamp` keeps it within -1 and 1."""

    db: float | Sequence[float] = (-6, 6)
    p: float = 1
    clamp: bool = False

    _read_db = staticmethod(interval)


@dataclasses.dataclass(frozen=True)
class AddNoise(AudioTransform):
    """Adds a random stretch of a random clip of `data` to the real samples. A short clip repeats.

    `snr` is in decibels, a number or `(low, high)`. `column` and `root` are as an `Audio`'s.
    """

    data: Dataset
    snr: float | Sequence[float] = (10, 20)
    p: float = 1
    column: str = "audio"
    root: str | os.PathLike[str] | None = None

    _read_snr = staticmethod(interval)
    _read_column = staticmethod(arguments.column)

    def _read_data(self, name: str, value: Any) -> Any:
        if not isinstance(value, Dataset) or value._objects is not None:
            raise arguments.refuse(
                name, "a data set of files or a table, from infeed.open()", value
            )
        return value._native

    def _read_root(self, name: str, value: Any) -> str | None:
        return None if value is None else arguments.path(name, value)


@dataclasses.dataclass(frozen=True)
class Normalize(AudioTransform):
    """Gives the real samples, or each bin of the real frames, a mean of 0 and a variance of 1.

    With `mean` and `std`, for all or for each bin, it goes by those. The padding becomes 0.
    """

    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None

    _read_mean = _read_std = staticmethod(reals)
