"""The shape of ResNet-50, for each framework to build."""

from collections.abc import Iterator
from typing import NamedTuple

CLASSES = 1000
FEATURES = 2048


class Convolution(NamedTuple):
    """With batch normalization after it."""

    inputs: int
    outputs: int
    side: int
    stride: int = 1


STEM = Convolution(3, 64, 7, 2)


def blocks() -> Iterator[tuple[list[Convolution], list[Convolution]]]:
    """Each block's convolutions, and those of its shortcut."""
    inputs = STEM.outputs
    for stage, count in enumerate((3, 4, 6, 3)):
        width = 64 << stage
        for block in range(count):
            stride = 2 if stage > 0 and block == 0 else 1
            shapes = (inputs, width, 1), (width, width, 3, stride), (width, 4 * width, 1)
            shortcut = [Convolution(inputs, 4 * width, 1, stride)] if block == 0 else []
            yield [Convolution(*shape) for shape in shapes], shortcut
            inputs = 4 * width
