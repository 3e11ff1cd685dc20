import dataclasses
from typing import Any

from infeed import _native
from infeed._core import arguments

_CHOICES = {
    "edges": _native.audio.Edges,
    "window_shape": _native.audio.WindowShape,
    "mel_scale": _native.audio.MelScale,
    "log": _native.audio.Logarithm,
}


@dataclasses.dataclass(frozen=True)
class AudioTransform:
    """The struct of the same name in include/infeed/audio.h, with its members in order."""

    def __post_init__(self) -> None:
        self._to_native()  # A wrong type shows at the line that has it.

    def _to_native(self) -> Any:
        own = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("infeed."))
        return getattr(_native.audio, own.__name__)(*map(self._read, dataclasses.fields(own)))

    def _read(self, field: "dataclasses.Field[Any]") -> Any:
        """By its annotation, unless the class has a `_read_<name>` for it."""
        name, value = f"{type(self).__name__}'s {field.name}", getattr(self, field.name)
        if own := getattr(self, f"_read_{field.name}", None):
            return own(name, value)
        if field.name in _CHOICES:
            return arguments.choice(name, value, _CHOICES[field.name])
        if value is None and field.type in (int | None, float | None):
            return None
        if field.type in (int, int | None):
            return arguments.integer(name, value, bits=32)
        return (arguments.flag if field.type is bool else arguments.real)(name, value)


def reals(name: str, value: Any) -> list[float]:
    return [] if value is None else [arguments.real(name, one) for one in arguments.listed(value)]


def interval(name: str, value: Any) -> list[float]:
    if len(ends := reals(name, value)) not in (1, 2):
        raise arguments.refuse(name, "a number, or (low, high)", value)
    return [ends[0], ends[-1]]
