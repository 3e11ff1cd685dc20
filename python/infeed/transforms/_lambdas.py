"""Transforms that leave the work to the user's code."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError, Error
from infeed._data import values
from infeed.transforms._base import Transform


@dataclass(frozen=True)
class InPython(Transform):
    fn: Callable[[Any, np.random.Generator], Any]

    def _read_fn(self) -> Any:
        if not callable(self.fn):
            raise arguments.refuse(self._name("fn"), "a function with two arguments", self.fn)
        reference = weakref.ref(self)  # The function may hold the loader.

        def call(*given: Any) -> Any:
            if (own := reference()) is None:
                raise Error("The loader is closed. Build a new one.")
            return own._call(np.random.default_rng(given[-1]), *given[:-1])

        return call

    def _call(self, rng: np.random.Generator, *arrays: Any) -> Any:
        return self._array_in(self.fn(arrays[0], rng))

    def _array_in(self, returned: Any) -> Any:
        is_array = hasattr(returned, "__array_interface__") or hasattr(returned, "__array__")
        result = values.plain(returned) if is_array else None
        if not isinstance(result, np.ndarray):
            name = f"What a {type(self).__name__} returns"
            raise arguments.refuse(name, "an array of pixels", returned)
        return result


@dataclass(frozen=True)
class Lambda(InPython):
    """Goes on with what `fn(pixels, rng)` returns: the way out for anything not native.

    `pixels` is uint8 of `(height, width, channels)`, and the result is the like, or a Pillow image.
    `rng` is a NumPy generator keyed by the seed, the epoch and the record. It runs on Python
    threads. A `Mask` or `Boxes` cannot follow what it does, unless `keeps_geometry` promises that
    no pixel moves.
    """

    keeps_geometry: bool = False


@dataclass(frozen=True)
class NamedLambda(Lambda):
    """Runs another library's transform, which messages name."""

    name: str = ""

    def _to_native(self) -> Any:
        return _native.make_foreign(type(self).__name__, self._read)


class FloatLambda(NamedLambda):
    """The same of the floats that the batch would have here. It ends a chain."""


@dataclass(frozen=True)
class JointLambda(InPython):
    """A `Lambda` that changes an image, its masks and its boxes together.

    `fn(sample, rng)` gets a dict and returns one. It has "image", "masks" (a list, with one array
    for each `Mask` that is like the image) and, with a `Boxes` field, "boxes" (xyxy in pixels, of
    `(count, 4)`) and "labels". A key that the result lacks stays as it was.
    """

    def _call(self, rng: np.random.Generator, *arrays: Any) -> Any:
        image, masks, boxes = arrays
        if len(boxes) > 1:
            raise ConfigError("A transform in Python can move only one Boxes field. Keep one.")
        sample = {"image": image, "masks": masks}
        if boxes:
            sample["boxes"] = boxes[0][:, :4].astype(np.float32)
            sample["labels"] = boxes[0][:, 4].astype(np.int64)
        returned = self.fn(sample, rng)
        if not isinstance(returned, Mapping) or not returned.keys() <= sample.keys():
            wanted = f"a dict with keys of {list(sample)}"
            raise arguments.refuse("What a JointLambda returns", wanted, returned)
        sample.update(returned)
        return [
            self._array_in(sample["image"]),
            [self._array_in(mask) for mask in sample["masks"]],
            [_labelled(sample["boxes"], sample["labels"])] if boxes else [],
        ]


def _labelled(boxes: Any, labels: Any) -> Any:
    corners, numbers = np.asarray(boxes, np.float64), np.asarray(labels, np.float64)
    if numbers.ndim != 1 or (corners.shape != (len(numbers), 4) and corners.size + numbers.size):
        raise ConfigError(
            f"A JointLambda gave boxes of the shape {corners.shape} and labels of {numbers.shape}. "
            "Return four numbers and one label for each box."
        )
    return np.ascontiguousarray(np.column_stack([corners.reshape(-1, 4), numbers]))
