from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from infeed import _native
from infeed._core import arguments

Fill = float | Sequence[float] | None
Range = float | Sequence[float]

_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", "nearest-exact": "nearest"}


class Declared:
    """The Python signature of a struct in include/infeed/transforms.h, which has the same name.

    Native code asks for each argument by its name and its kind. The method `_as_<kind>` reads it,
    in any of torchvision's spellings, unless the class has a `_read_<name>` for that argument.
    """

    def __post_init__(self) -> None:
        self._to_native()  # A wrong type shows at the line that has it.

    def _to_native(self) -> Any:
        return _native.make_transform(self._native_name(), self._read)

    def _native_name(self) -> str:
        return next(
            kind for kind in type(self).__mro__ if kind.__module__.startswith("infeed.")
        ).__name__

    def _read(self, argument: str, kind: str, is_optional: bool) -> Any:
        if own := getattr(self, f"_read_{argument}", None):
            return own()
        if is_optional and getattr(self, argument) is None:
            return None
        return getattr(self, f"_as_{kind}")(argument)

    def _name(self, argument: str) -> str:
        return f"{type(self).__name__}'s {argument}"

    def _items(self, argument: str, counts: tuple[int, ...]) -> list[Any]:
        value = getattr(self, argument)
        items = arguments.listed(value)
        if counts and len(items) not in counts:
            wanted = " or ".join(map(str, counts)) + " numbers"
            raise arguments.refuse(self._name(argument), wanted, value)
        return items

    def _as_integers(self, argument: str, *counts: int) -> list[int]:
        items = self._items(argument, counts)
        return [arguments.integer(self._name(argument), item, bits=32) for item in items]

    def _as_integer(self, argument: str) -> int:
        return arguments.integer(self._name(argument), getattr(self, argument), bits=32)

    def _as_reals(self, argument: str, *counts: int) -> list[float]:
        return [
            arguments.real(self._name(argument), item) for item in self._items(argument, counts)
        ]

    def _as_real(self, argument: str) -> float:
        return arguments.real(self._name(argument), getattr(self, argument))

    def _as_flag(self, argument: str) -> bool:
        return arguments.flag(self._name(argument), getattr(self, argument))

    def _as_text(self, argument: str) -> str:
        given = getattr(self, argument)
        return arguments.text(self._name(argument), getattr(given, "value", given))

    def _read_antialias(self) -> bool:
        return vars(self)["antialias"] is None or self._as_flag("antialias")

    def _as_pair(self, argument: str) -> list[float]:
        return self._as_reals(argument, 2)

    def _as_range(
        self, argument: str, middle: float = 0, counts: tuple[int, ...] = (1, 2)
    ) -> list[float]:
        """One number is the reach to either side of `middle`."""
        given = [0.0] if getattr(self, argument) is None else self._as_reals(argument, *counts)
        if len(given) == 1 and given[0] < 0:
            raise arguments.refuse(self._name(argument), "positive, or (low, high)", given[0])
        return given if len(given) > 1 else [middle - given[0], middle + given[0]]

    def _as_size(self, argument: str) -> Any:
        sides = self._as_integers(argument, 1, 2)
        return _native.Size(sides[0], sides[-1])

    def _as_side_or_size(self, argument: str) -> Any:
        sides = self._as_integers(argument, 1, 2)
        return sides[0] if len(sides) == 1 else self._as_size(argument)

    def _as_padding(self, argument: str) -> Any:
        sides = [0] if getattr(self, argument) is None else self._as_integers(argument, 1, 2, 4)
        return _native.Padding(*(sides * 4)[:4])

    def _as_padding_mode(self, argument: str) -> Any:
        return arguments.choice(self._name(argument), getattr(self, argument), _native.PaddingMode)

    def _as_fill(self, argument: str) -> list[int]:
        fill = getattr(self, argument)
        if isinstance(fill, dict):
            wanted = "the image's alone, with Mask(fill=...) for a mask's"
            raise arguments.refuse(self._name(argument), wanted, fill)
        levels = [0.0] if fill is None else self._as_reals(argument, 1, 3)
        if not all(level.is_integer() and abs(level) < 2**31 for level in levels):
            raise arguments.refuse(self._name(argument), "whole levels from 0 to 255", fill)
        return [int(level) for level in (levels * 3)[:3]]

    def _as_interpolation(self, argument: str) -> Any:
        value = getattr(given := getattr(self, argument), "value", given)
        name = _FILTERS.get(value, value) if isinstance(value, int | str) else value
        return arguments.choice(self._name(argument), name, _native.Interpolation)

    def _as_transforms(self, argument: str) -> list[Any]:
        return to_native(getattr(self, argument))


class Transform(Declared):
    """A step in an Image field's chain."""


@dataclass(frozen=True)
class MaskFill(Transform):
    """Stands beside another library's transform that pads masks with this label."""

    label: int

    def __post_init__(self) -> None:
        arguments.integer("A mask's fill", self.label, bits=32)


def to_native(transforms: Sequence[Transform]) -> list[Any]:
    return [one._to_native() for one in transforms if not isinstance(one, MaskFill)]


def walk(transforms: Sequence[Transform]) -> Iterator[Transform]:
    """Each of them, and all that they hold."""
    for one in transforms:
        yield one
        yield from walk(getattr(one, "transforms", ()))


def contains(transforms: Sequence[Transform], kind: Any) -> bool:
    return any(isinstance(one, kind) for one in walk(transforms))
