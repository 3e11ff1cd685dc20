import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError
from infeed._fields.base import ColumnField, native_drawn_on, native_dtype
from infeed.transforms import _base
from infeed.transforms._chain import Chain
from infeed.transforms._lambdas import InPython


@dataclasses.dataclass(frozen=True)
class Image(ColumnField):
    """Pixels from encoded bytes, from arrays of 8-bit levels, or from file names under `root`.

    `transforms` are infeed's, torchvision's, timm's or albumentations', in a list or a `Compose`,
    or an image processor of transformers. Those that infeed does not know run in Python.
    `dtype` is uint8, or float32 where there is a `Normalize`; float32, float16 and bfloat16 are
    scaled to 0..1 first. `layout` is "NHWC" or "NCHW", and `mode` is "RGB" or "L". `exif=True`
    turns photos upright, and `exif=False` leaves them as they are stored. By default they are left,
    with one warning. An image past one of the limits is refused before its memory is taken.
    `suffix`, such as ".jpg", is added to the names that lack it.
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
    suffix: str = ""

    _makes_tensors = False  # Whether the transforms' own library would end with one.

    def __post_init__(self) -> None:
        chain = Chain(1 if self.mode == "L" else 3).add(self.transforms)
        if chain.dtype is not None and native_dtype(self.dtype) == _native.DType.uint8:
            raise ConfigError("The transforms make floats, but dtype is uint8. Leave one out.")
        object.__setattr__(self, "transforms", chain.finished())
        object.__setattr__(self, "dtype", chain.dtype if self.dtype is None else self.dtype)
        object.__setattr__(self, "_makes_tensors", chain.form == "tensor")
        super().__post_init__()

    def _runs_python(self) -> bool:
        return _base.contains(self.transforms, InPython)

    def _columns(self) -> list[str]:
        return [arguments.column("Image's first argument, the column,", self.column)]

    def _to_native(self) -> Any:
        return _native.Image(
            *self._columns(),
            _base.to_native(self.transforms),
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
            arguments.text("suffix", self.suffix),
        )


class Views(tuple[Image, ...]):
    """A tuple with a batch of images for each chain of transforms, from one decoding.

    Each chain draws its own random numbers. The options are those of `Image`.
    """

    def __new__(cls, column: str | int, chains: Sequence[Any], **image_options: Any) -> "Views":
        if not isinstance(chains, list | tuple) or not chains:
            raise arguments.refuse("Views' chains", "a list with a chain for each view", chains)
        return super().__new__(cls, (Image(column, own, **image_options) for own in chains))

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)

    @staticmethod
    def _make(items: Any) -> tuple[Any, ...]:
        """A batch has a plain tuple in its place."""
        return tuple(items)


class UnscaledImage(Image):
    """The bytes of an Image, for a device to scale."""

    def _to_native(self) -> Any:
        return _native.without_scaling(super()._to_native())


@dataclasses.dataclass(frozen=True)
class Mask(ColumnField):
    """A label image of `(height, width)`, moved as an image's pixels are, by the nearest neighbour.

    It reads PNG, GIF and TIFF, where a palette gives its indices, and arrays.

    Args:
        like: The key of that `Image` field, or else its column.
        dtype: int64, int32, int16 or uint8, or float32 for masks of any numbers.
        fill: The label where padding or a rotation leaves no pixel.
        root: The folder of the files, if the column has their names.
        suffix: Is added to the names that lack it.
        channels: The mask then has a dimension of so many, where its image has its own.
        remap: A dict from a stored value to its label, such as `{255: 1}`. Other values stay. For
            a mask in colour, its keys are all the `(red, green, blue)` that it has.
        drawn_on: "stored" or "upright": whether the mask was drawn before or after the photo was
            turned by its EXIF data. By default it is taken as it is.
    """

    column: str | int
    _: dataclasses.KW_ONLY
    like: str | int = "image"
    dtype: Any = "int64"
    fill: int = 0
    root: str | os.PathLike[str] | None = None
    suffix: str = ""
    channels: int | None = None
    remap: Mapping[Any, int] | None = None
    drawn_on: str | None = None

    def _columns(self) -> list[str]:
        return [arguments.column("Mask's column", self.column)]

    def _with_fill_of(self, image: Image) -> "Mask":
        """Other libraries' transforms have their own fills for masks, which are 0 by default."""
        fills = {
            one.label for one in _base.walk(image.transforms) if isinstance(one, _base.MaskFill)
        }
        if self.fill != 0:
            fills = fills - {0} | {self.fill}
        if len(fills) > 1:
            raise ConfigError(
                f"A Mask has one fill, but it and its transforms have {sorted(fills)}. "
                "Make them alike."
            )
        return dataclasses.replace(self, fill=fills.pop()) if fills else self

    def _remapping(self) -> tuple[dict[int, int], dict[tuple[int, ...], int]]:
        def numbers(given: Any) -> tuple[int, ...]:
            name = "Each number in Mask's remap"
            return tuple(arguments.integer(name, one, bits=32) for one in arguments.listed(given))

        wanted = "a dict to labels, either from numbers or from (red, green, blue)"
        if not isinstance(self.remap, Mapping | None):
            raise arguments.refuse("Mask's remap", wanted, self.remap)
        labels = {numbers(key): numbers([label])[0] for key, label in (self.remap or {}).items()}
        if (lengths := set(map(len, labels))) not in (set(), {1}, {3}):
            raise arguments.refuse("Mask's remap", wanted, self.remap)
        return ({}, labels) if lengths == {3} else ({key[0]: labels[key] for key in labels}, {})

    def _to_native(self) -> Any:
        return _native.Mask(
            *self._columns(),
            arguments.column("Mask's like", self.like),
            native_dtype("int64" if self.dtype is None else self.dtype),
            arguments.integer("Mask's fill", self.fill, bits=32),
            None if self.root is None else arguments.path("root", self.root),
            arguments.text("suffix", self.suffix),
            arguments.optional_integer("Mask's channels", self.channels, bits=32),
            *self._remapping(),
            native_drawn_on(self.drawn_on),
        )
