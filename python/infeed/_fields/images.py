import dataclasses
import os
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError
from infeed._fields.base import ColumnField, native_dtype
from infeed.transforms import Lambda, _policies, _torchvision


@dataclasses.dataclass(frozen=True)
class Image(ColumnField):
    """Pixels from encoded bytes, from arrays of 8-bit levels, or from file names under `root`.

    `transforms` are infeed's or torchvision's, in a list or a `Compose`.
    `dtype` is uint8, or float32 where there is a `Normalize`; float32, float16 and bfloat16 are
    scaled to 0..1 first. `layout` is "NHWC" or "NCHW", and `mode` is "RGB" or "L". `exif=True`
    turns photos upright, and `exif=False` leaves them as they are stored. By default they are left,
    with one warning. An image past one of the limits is refused before its memory is taken.
    """

    column: str | int = "image"
    transforms: Any = ()
    _: dataclasses.KW_ONLY
    dtype: Any = None
    layout: str = "NHWC"
    mode: str = "RGB"
    exif: bool | None = None
    root: str | os.PathLike[str] | None = None
    max_pixels: int = _native.MAX_PIXELS
    max_bytes: int = _native.MAX_BYTES
    max_scans: int = _native.MAX_SCANS

    def __post_init__(self) -> None:
        chain = _torchvision.Chain(self.transforms, 1 if self.mode == "L" else 3)
        if chain.dtype is not None and native_dtype(self.dtype) == _native.DType.uint8:
            raise ConfigError("The transforms make floats, but dtype is uint8. Leave one out.")
        object.__setattr__(self, "transforms", chain.finished())
        object.__setattr__(self, "dtype", chain.dtype if self.dtype is None else self.dtype)
        super().__post_init__()

    def _runs_python(self) -> bool:
        return _policies.contains(self.transforms, Lambda)

    def _columns(self) -> list[str]:
        return [arguments.column("Image's first argument, the column,", self.column)]

    def _to_native(self) -> Any:
        return _native.Image(
            *self._columns(),
            _policies.to_native(self.transforms),
            native_dtype(self.dtype),
            arguments.choice("layout", self.layout, _native.Layout),
            arguments.choice("mode", self.mode, _native.ImageMode),
            self.exif is not None and arguments.flag("exif", self.exif),
            _native.ImageLimits(
                arguments.integer("max_pixels", self.max_pixels),
                arguments.integer("max_bytes", self.max_bytes),
                arguments.integer("max_scans", self.max_scans, bits=32),
            ),
            None if self.root is None else arguments.path("root", self.root),
            self.exif is None,
        )


class UnscaledImage(Image):
    """The bytes of an Image, for a device to scale."""

    def _to_native(self) -> Any:
        return _native.without_scaling(super()._to_native())


@dataclasses.dataclass(frozen=True)
class Mask(ColumnField):
    """A label image of `(height, width)`, moved as an image's pixels are, by the nearest neighbour.

    It reads PNG, GIF and TIFF, where a palette gives its indices, and arrays of integers.

    Args:
        like: The key of that `Image` field, or else its column.
        dtype: int64, int32, int16 or uint8.
        fill: The label where padding or a rotation leaves no pixel.
        root: The folder of the files, if the column has their names.
    """

    column: str | int
    _: dataclasses.KW_ONLY
    like: str | int = "image"
    dtype: Any = "int64"
    fill: int = 0
    root: str | os.PathLike[str] | None = None

    def _columns(self) -> list[str]:
        return [arguments.column("Mask's column", self.column)]

    def _to_native(self) -> Any:
        return _native.Mask(
            *self._columns(),
            arguments.column("Mask's like", self.like),
            native_dtype("int64" if self.dtype is None else self.dtype),
            arguments.integer("Mask's fill", self.fill, bits=32),
            None if self.root is None else arguments.path("root", self.root),
        )
