import dataclasses
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError
from infeed._fields.base import class_names, native_drawn_on
from infeed._fields.followers import Follower
from infeed._fields.unpacking import UnpackingField

# Each format's four numbers, from left, top, right and bottom.
_FROM_CORNERS = {
    "xyxy": np.eye(4),
    "xywh": np.array([[1, 0, 0, 0], [0, 1, 0, 0], [-1, 0, 1, 0], [0, -1, 0, 1]]),
    "cxcywh": np.array([[0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [-1, 0, 1, 0], [0, -1, 0, 1]]),
}


def _box_format(name: str, value: Any) -> str:
    lowered = value.lower() if isinstance(value, str) else value
    return str(arguments.choice(name, lowered, _native.BoxFormat).name)


class Boxes(UnpackingField):
    """An image's boxes, which follow it through its transforms as in torchvision v2.

    It unpacks to `boxes` (float32 `[batch, max_boxes, 4]`), `labels` (int64, -1 for padding) and
    `box_mask` (bool). A box that is cropped away is removed with its label.

    Args:
        labels: With None, each label is 0.
        like: The key of that `Image` field, or else its column.
        max_boxes: Those past it are left out, and counted in `stats()`.
        format: "xyxy", "xywh" or "cxcywh".
        normalize: Gives fractions of the image's sides in place of pixels.
        source_format, source_normalized: The same two of the column.
        classes: As a `Label`'s.
        drawn_on: "stored" or "upright": whether the boxes were drawn before or after the photo was
            turned by its EXIF data. It is needed once `Image(exif=True)` turns one.
        prefix: Goes before the name of each output.
    """

    def __init__(
        self,
        boxes: str | int = "boxes",
        labels: str | int | None = "labels",
        *,
        like: str | int = "image",
        max_boxes: int = 100,
        format: str = "xyxy",
        normalize: bool = False,
        source_format: str = "xyxy",
        source_normalized: bool = False,
        classes: Sequence[str] | None = None,
        drawn_on: str | None = None,
        prefix: str = "",
    ) -> None:
        self._columns = arguments.columns(
            "Boxes' columns", [boxes, *[labels] * (labels is not None)]
        )
        self._outputs = ["boxes", "labels", "box_mask"]
        self._prefix = arguments.text("prefix", prefix)
        self.like = arguments.column("Boxes' like", like)
        self._max_boxes = arguments.integer("max_boxes", max_boxes, bits=32)
        self._format = _box_format("format", format)
        self._normalize = arguments.flag("normalize", normalize)
        self._source_format = _box_format("source_format", source_format)
        self._source_normalized = arguments.flag("source_normalized", source_normalized)
        self._classes = class_names("Each of Boxes' classes", classes)
        self._drawn_on = drawn_on
        native_drawn_on(drawn_on)  # A wrong one shows at the line that has it.

    def __repr__(self) -> str:
        return f"Boxes({', '.join(map(repr, self._columns))}, like={self.like!r})"

    def _made_of(self, used: list[str]) -> list[str]:
        return self._outputs

    def _to_native(self, outputs: list[str]) -> Any:
        return _native.Boxes(
            self._columns[0],
            self._columns[1] if len(self._columns) > 1 else None,
            self.like,
            self._max_boxes,
            _native.BoxFormat[self._format],
            self._normalize,
            _native.BoxFormat[self._source_format],
            self._source_normalized,
            self._classes,
            native_drawn_on(self._drawn_on),
        )


@dataclasses.dataclass(frozen=True)
class ImageGeometry(Follower):
    """The way from an image back to its photo, for `boxes_in_original`: float32 `[batch, 13]`."""

    like: str | int = "image"

    def _to_native(self) -> Any:
        return _native.ImageGeometry(self._like())


def boxes_in_original(
    boxes: Any, geometry: Any, *, format: str = "xyxy", normalized: bool = False
) -> Any:
    """Maps boxes on a batch's images back to the pixels of their photos, and clamps them there.

    Args:
        boxes: `[batch, count, 4]`, or `[count, 4]` for one row. A torch tensor gives one on its
            device, and anything else a NumPy array.
        geometry: What an `ImageGeometry` field gave for those rows.
        format: Of the boxes and of the result.
        normalized: Whether the boxes are fractions of the image's sides.
    """
    to_format = _FROM_CORNERS[_box_format("format", format)]
    given, facts = _as_doubles(boxes), _as_doubles(geometry)
    if given.shape[-1:] != (4,) or given.ndim < 2 or facts.shape != (*given.shape[:-2], 13):
        raise ConfigError(
            f"boxes_in_original() takes boxes of [batch, count, 4] and an ImageGeometry of "
            f"[batch, 13], not {list(given.shape)} and {list(facts.shape)}."
        )
    sides = given @ np.linalg.inv(to_format).T
    if arguments.flag("normalized", normalized):
        sides *= facts[..., None, [11, 12, 11, 12]]
    corners = sides[..., [[0, 1], [2, 1], [0, 3], [2, 3]]]
    matrix = facts[..., :9].reshape(*facts.shape[:-1], 1, 3, 3).swapaxes(-1, -2)
    mapped = corners @ matrix[..., :2, :] + matrix[..., 2:, :]
    points = np.clip(mapped[..., :2] / mapped[..., 2:], 0, facts[..., None, None, 9:11])
    result = (np.concatenate([points.min(-2), points.max(-2)], -1) @ to_format.T).astype(np.float32)
    return sys.modules["torch"].from_numpy(result).to(boxes.device) if _is_torch(boxes) else result


def _is_torch(array: Any) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def _as_doubles(array: Any) -> Any:
    return np.array(
        array.detach().cpu().double().numpy() if _is_torch(array) else array, np.float64
    )
