"""What torchvision does to a photo for RandomResizedCrop and a flip, with Pillow alone."""

import math
import random
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image


def crop_and_flip(path: str | Path, side: int = 224) -> Any:
    with Image.open(path) as file:
        photo = file.convert("RGB")
    area = photo.width * photo.height * random.uniform(0.08, 1)
    ratio = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
    width = min(max(round(math.sqrt(area * ratio)), 1), photo.width)
    height = min(max(round(math.sqrt(area / ratio)), 1), photo.height)
    left, top = random.randint(0, photo.width - width), random.randint(0, photo.height - height)
    view = photo.crop((left, top, left + width, top + height))
    view = view.resize((side, side), Image.Resampling.BILINEAR)
    if random.random() < 0.5:
        view = view.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return np.array(view)


class Photos:
    """The JPEGs of class folders whose names are numbers."""

    def __init__(self, folder: str, side: int) -> None:
        self._paths, self._side = sorted(Path(folder).glob("*/*.jpg")), side

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path = self._paths[index]
        return crop_and_flip(path, self._side), int(path.parent.name)
