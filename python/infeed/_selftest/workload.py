"""The data that the self-test makes for itself, and how much work it does."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

import infeed
from infeed import _native
from infeed import transforms as T

CLASSES = 8
_HEIGHT, _WIDTH = 375, 500


@dataclasses.dataclass(frozen=True)
class Workload:
    folder: str
    photos: int = 2048
    side: int = 224
    seconds: float = 2
    """Of one measurement on the host. Training takes four times as long."""

    def fields(self) -> tuple[infeed.Image, infeed.Label]:
        augmentations = [T.RandomResizedCrop(self.side), T.RandomHorizontalFlip()]
        return infeed.Image("image", augmentations), infeed.Label()

    def write_photos(self) -> None:
        """JPEGs that cost what ImageNet's do: 500 by 375 pixels, and about 110 KB."""
        rng = np.random.default_rng(0)
        for label in range(CLASSES):
            Path(self.folder, str(label)).mkdir()
            texture = _texture(rng, 2 * _HEIGHT, 2 * _WIDTH)
            for number in range(label, self.photos, CLASSES):
                top, left = rng.integers((_HEIGHT, _WIDTH))
                view = np.ascontiguousarray(texture[top : top + _HEIGHT, left : left + _WIDTH])
                jpeg = _native.encode_jpeg(view, 91, rng.random() < 0.3)
                Path(self.folder, str(label), f"{number}.jpg").write_bytes(jpeg)


def _texture(rng: np.random.Generator, height: int, width: int) -> Any:
    """Noise whose amplitude falls with its frequency, as a photograph's does."""
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 1 / width
    planes = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(4, height, width))) / frequency**1.2)
    planes /= planes.std()
    rgb = 120 + 50 * planes[0] + 12 * planes[1:]
    return np.moveaxis(rgb, 0, -1).clip(0, 255).astype(np.uint8)
