"""One image at a time, for a data set class of the user's own."""

import itertools
import operator
import os
import sys
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from infeed import _native
from infeed._core import arguments
from infeed._fields.images import Image
from infeed.transforms._libraries import is_albumentations, name_in

_LIBRARIES = ("infeed", "timm", "torch.nn", "torchvision", "transformers")
_MOST_READERS = 64
_readers: dict[Any, "_Reader"] = {}


def _settings_in(item: Any, seen: set[int]) -> Iterator[Iterable[Any]]:
    """The lists and attributes that were read from a chain. They show as they are now.

    A user's own transform is called as it is, so its attributes are its own affair.
    """
    is_read = is_albumentations(item) or any(name_in(library, item) for library in _LIBRARIES)
    if is_read and hasattr(item, "__dict__"):
        parts = [own for key, own in vars(item).items() if key == "_modules" or key[0] != "_"]
        live = vars(item).values()
    elif isinstance(item, list | tuple | dict):
        live = item.values() if isinstance(item, dict) else item
        parts = list(live)
    else:
        return
    if id(item) not in seen:
        seen.add(id(item))
        if not isinstance(item, tuple):
            yield live
        for part in parts:
            yield from _settings_in(part, seen)


class _Reader:
    def __init__(self, transforms: Any, options: dict[str, Any]) -> None:
        self._given = transforms  # So that no other object takes its id.
        self._field = Image("image", transforms, **options)
        self._settings = list(_settings_in(transforms, set()))
        self._values = list(itertools.chain(*self._settings))
        self.makes_tensors = self._field._makes_tensors
        if self.makes_tensors and "layout" not in options:
            object.__setattr__(self._field, "layout", "NCHW")
        self.native = _native.ImageReader(self._field._to_native())

    def is_current(self) -> bool:
        """Scripts change a transform's size or probability between epochs."""
        now = list(itertools.chain(*self._settings))
        return len(now) == len(self._values) and all(map(operator.is_, now, self._values))


def _reader_of(transforms: Any, options: dict[str, Any]) -> _Reader:
    steps = transforms if isinstance(transforms, list | tuple) else [transforms]
    key = (*map(id, steps), *map(repr, options.items()))
    reader = _readers.get(key)
    if reader is None or not reader.is_current():
        if len(_readers) >= _MOST_READERS:
            _readers.clear()
        reader = _readers[key] = _Reader(transforms, options)
    return reader


def _key_from(rng: Any) -> int:
    torch = sys.modules.get("torch")
    if torch is not None and (rng is None or isinstance(rng, torch.Generator)):
        return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=rng))
    if rng is None:
        return int(np.random.randint(2**63))
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(2**63))
    if not hasattr(rng, "__index__"):
        raise arguments.refuse("rng", "a generator of NumPy's or torch's, or a seed", rng)
    return arguments.seed(rng)


def read_image(
    path_or_bytes: Any, transforms: Any = (), *, rng: Any = None, **image_options: Any
) -> Any:
    """Decodes and transforms one image natively, without the GIL, for use in a `__getitem__`.

    A path is decoded once a host, into memory that torch's workers share across epochs. The result
    is a torch tensor of `(channels, height, width)` if the transforms would end with one, and
    otherwise a NumPy array of `(height, width, channels)`.

    Args:
        path_or_bytes: A local file, or its bytes.
        transforms: As an `Image`'s. Make them once, and not in each call.
        rng: A generator of NumPy's or torch's, or a seed. By default torch's own generator, which
            its DataLoader seeds in each worker, or without torch NumPy's.
        **image_options: `dtype`, `layout`, `mode`, `exif` and the limits, as an `Image`'s.
    """
    for name in {"root", "suffix"} & image_options.keys():
        raise arguments.refuse(f"read_image()'s {name}", "part of the path", image_options[name])
    reader = _reader_of(() if transforms is None else transforms, image_options)
    if isinstance(path_or_bytes, bytes | bytearray | memoryview):
        pixels = reader.native.read_bytes(bytes(path_or_bytes), _key_from(rng))
    elif not isinstance(path_or_bytes, str | os.PathLike):
        raise arguments.refuse("read_image()'s first argument", "a path or bytes", path_or_bytes)
    else:
        path = arguments.path("read_image()'s first argument", path_or_bytes)
        pixels = reader.native.read_path(path, _key_from(rng))
    return _to_tensor(pixels) if reader.makes_tensors else pixels


def _to_tensor(pixels: Any) -> Any:
    import torch

    if pixels.dtype.itemsize == 2 and pixels.dtype.name == "bfloat16":
        return torch.from_numpy(pixels.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(pixels)


def _hold_cache_for_workers() -> None:
    """torch's workers end with each epoch, and what they have decoded would go with them."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__") != "torch.utils.data.dataloader":
        frame = frame.f_back
    if frame is not None:
        _native.ImageReader.hold_cache()


os.register_at_fork(before=_hold_cache_for_workers)
