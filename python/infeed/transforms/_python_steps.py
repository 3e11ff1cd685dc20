"""Runs the transforms that have no native counterpart, as their own libraries would."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from infeed._core import global_random
from infeed._core.errors import ConfigError
from infeed._core.log import logger
from infeed.transforms import _library_calls
from infeed.transforms._base import Transform
from infeed.transforms._colour import Normalize
from infeed.transforms._lambdas import FloatLambda, JointLambda, NamedLambda
from infeed.transforms._libraries import derives_from, is_albumentations, name_in

_COLOUR_SPACES = ("HSV", "LAB", "YCbCr")  # Each is the form of a Pillow image in that mode.
_PROBE_SIDE = 256
_CALLS_TIMED = 4  # The first of them warms up, and does not count.
_UNSEEDED = (
    " It draws from `random` or `numpy.random`, so the loader's seed does not fix its results. "
    "Have it draw from torch, or from the generator that a Lambda is given."
)


def _to_form(pixels: Any, form: str) -> Any:
    """From `(height, width, channels)`."""
    if form == "tensor":
        return sys.modules["torch"].from_numpy(np.ascontiguousarray(pixels.transpose(2, 0, 1)))
    if form == "array":
        return pixels
    from PIL import Image

    if form in _COLOUR_SPACES:
        return Image.frombytes(form, pixels.shape[1::-1], pixels.tobytes())
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _form_of(image: Any) -> str | None:
    if derives_from("torch", "Tensor", image):
        return "tensor"
    if derives_from("PIL", "Image", image):
        return image.mode if image.mode in _COLOUR_SPACES else "pillow"
    return "array" if isinstance(image, np.ndarray) else None


def _from_form(image: Any, name: str) -> Any:
    if (form := _form_of(image)) is None:
        raise ConfigError(
            f"{name} gives a {type(image).__name__}, and a transform must give one image. For "
            "several views use infeed.Views, and for anything else an Apply field."
        )
    if form == "pillow" and image.mode not in ("L", "RGB"):
        raise ConfigError(
            f"{name} gives an image in the mode {image.mode}, but the field has RGB or L. Convert "
            "it back, or use an Apply field."
        )
    if form == "tensor" and image.is_floating_point():
        image = image.float()
    pixels = np.asarray(image)
    return np.atleast_3d(
        pixels.transpose(1, 2, 0) if (form, pixels.ndim) == ("tensor", 3) else pixels
    )


def _name_of(steps: "list[PythonStep]") -> str:
    return ", and then ".join(step.name for step in steps)


class _Stopwatch:
    """Tells once what some Python costs."""

    def __init__(self) -> None:
        self._seconds: list[float] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Stopwatch, ()

    def run(self, steps: "list[PythonStep]", call: Callable[[], Any]) -> Any:
        if len(self._seconds) >= _CALLS_TIMED:
            return call()
        start = time.thread_time()
        result = call()
        with self._lock:
            self._seconds.append(time.thread_time() - start)
            timed = self._seconds[1:] if len(self._seconds) == _CALLS_TIMED else []
        if timed:
            logger.warning(
                "%s runs in Python, and takes %.2g ms for an image. The other transforms run "
                "natively.%s",
                _name_of(steps) + "," * (len(steps) > 1),
                1000 * sum(timed) / len(timed),
                _UNSEEDED if any(step.draws_globally for step in steps) else "",
            )
        return result


class PythonStep:
    """One such transform, and the form in which its library would give it the image."""

    def __init__(self, item: Any, form: str, has_crops: bool = False) -> None:
        self.name: str = getattr(item, "__name__", type(item).__name__)
        self._call = _library_calls.call_of(item, has_crops)
        self.form = "array" if is_albumentations(item) else form
        self.draws_globally = False
        self._stopwatch = _Stopwatch()

    @property
    def keeps_geometry(self) -> bool:
        return self._call.keeps_geometry

    def apply(self, image: Any, rng: np.random.Generator) -> Any:
        """From and to the library's own form."""
        if self.form == "array" and _form_of(image) != "array":
            image = _from_form(image, self.name)
        return self._call({"image": image, "masks": []}, rng)["image"]

    def probe(self, channels: int) -> tuple[str, bool]:
        """The form of its result, and whether that has floats, by a call on noise."""
        rng = np.random.default_rng(0)
        noise = rng.integers(0, 256, (_PROBE_SIDE, _PROBE_SIDE, channels), np.uint8)
        try:
            result, self.draws_globally = global_random.call_aside(
                lambda: self.apply(_to_form(noise, self.form), rng)
            )
        except Exception:  # It may need a real photo. If not, it fails again with its record.
            return self.form, False
        has_floats = _from_form(result, self.name).dtype.kind == "f"
        return _form_of(result) or self.form, has_floats

    def as_transform(self) -> Transform:
        if self._call.is_joint and not self.keeps_geometry:
            return JointLambda(self._on_sample)
        return NamedLambda(self._on_pixels, self.keeps_geometry, self.name)

    def _on_sample(self, sample: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        given = sample | {"image": _to_form(sample["image"], self.form)}
        result: dict[str, Any] = self._stopwatch.run([self], lambda: self._call(given, rng))
        image = _from_form(result["image"], self.name)
        if image.dtype.kind == "f":
            raise ConfigError(
                f"{self.name} gives floats, which it did not on the noise that infeed tried it on. "
                "Have it return bytes, and put a ToTensor after it."
            )
        return result | {"image": image}

    def _on_pixels(self, pixels: Any, rng: np.random.Generator) -> Any:
        return self._on_sample({"image": pixels, "masks": []}, rng)["image"]


class FloatSteps:
    """The end of a chain, from the first step in Python that has floats, which are no levels."""

    def __init__(self, first: PythonStep, takes_levels: bool) -> None:
        self._steps = [first]
        self._takes_levels = takes_levels
        self._stopwatch = _Stopwatch()

    @property
    def name(self) -> str:
        return self._steps[0].name

    def add(self, item: Any) -> None:
        if isinstance(item, Transform) and not isinstance(item, Normalize):
            raise ConfigError(
                f"{self.name} works on floats in Python, and of infeed's transforms only "
                f"Normalize can follow that. Put {type(item).__name__} before it."
            )
        if name_in("albumentations", item) != "ToTensorV2":
            self._steps.append(PythonStep(item, "tensor", self._steps[0]._call.has_crops))

    def finished(self) -> Transform:
        keeps_geometry = all(step.keeps_geometry for step in self._steps)
        return FloatLambda(self._on_floats, keeps_geometry, _name_of(self._steps))

    def _on_floats(self, floats: Any, rng: np.random.Generator) -> Any:
        name = _name_of(self._steps)
        pixels = np.rint(floats * 255).astype(np.uint8) if self._takes_levels else floats
        form = self._steps[0].form

        def apply_all() -> Any:
            image = _to_form(
                pixels, "array" if form == "pillow" and not self._takes_levels else form
            )
            for step in self._steps:
                image = step.apply(image, rng)
            return _from_form(image, name)

        result = self._stopwatch.run(self._steps, apply_all)
        if result.dtype.kind != "f":
            raise ConfigError(f"{name} turns floats into {result.dtype}. Use an Apply field.")
        return np.ascontiguousarray(result, np.float32)
