"""Moves an Image field's scaling from the host to the device."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from infeed import _native
from infeed._fields.images import Image, UnscaledImage


class Scaling(NamedTuple):
    """A float is `level * scale + bias`. Both broadcast over an image in its layout."""

    scale: Any
    bias: Any
    dtype: str


def scaling_of(field: Image) -> Scaling | None:
    """None if it gives bytes."""
    dtype, channels, *parts = _native.output_format(field._to_native())
    if dtype == _native.DType.uint8:
        return None
    shape = (-1, 1, 1) if field.layout == "NCHW" else (-1,)
    scale, bias = (np.array(part[:channels], np.float32).reshape(shape) for part in parts)
    return Scaling(scale, bias, dtype.name)


def without_scaling(field: Image) -> Image:
    return UnscaledImage(
        **{one.name: getattr(field, one.name) for one in dataclasses.fields(field)}
    )
