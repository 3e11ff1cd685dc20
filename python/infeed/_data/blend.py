from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._data.dataset import Dataset
from infeed._data.stream import Stream

_Phases = tuple[tuple[int, list[float]], ...]


def blend(parts: Iterable[Dataset | Stream], weights: Sequence[float] | None = None) -> "Blend":
    """Draws rows from several data sets or streams in the given proportions, without end.

    The proportions are equal by default. A part that runs out starts again in a new order.
    """
    is_many = isinstance(parts, Iterable) and not isinstance(parts, str | Dataset | Mapping)
    listed = list(parts) if is_many else []
    if not is_many or not all(isinstance(part, Dataset | Stream) for part in listed):
        wanted = "a list of data sets from infeed.open() or streams from infeed.stream()"
        raise arguments.refuse("blend()'s parts", wanted, parts)
    return Blend(listed, ((0, [1.0] * len(listed) if weights is None else _checked(weights)),))


class Blend:
    """What `infeed.blend` gives. It is immutable, and has no `len()`."""

    def __init__(self, parts: list[Dataset | Stream], phases: _Phases) -> None:
        self._parts, self._phases = parts, phases
        self._to_native([part._native for part in parts])  # What cannot work is refused here.

    def __repr__(self) -> str:
        later = "".join(
            f", then {weights} from step {step:,}" for step, weights in self._phases[1:]
        )
        return f"<infeed.Blend of {len(self._parts)} parts, weights {self._phases[0][1]}{later}>"

    @property
    def columns(self) -> list[Any]:
        """Those that all its parts have."""
        first, *others = (part.columns for part in self._parts)
        return [name for name in first if all(name in columns for columns in others)]

    @property
    def classes(self) -> list[str] | None:
        """Those of all its parts, matched by name. A `Label` gives their numbers."""
        return self._to_native([part._native for part in self._parts]).classes() or None

    def then(self, step: int, weights: Sequence[float]) -> "Blend":
        """A blend whose weights change at that step.

        A state loads into any blend that agrees with its own up to the state's step.
        """
        phase = arguments.integer("then()'s step", step), _checked(weights)
        return Blend(self._parts, (*self._phases, phase))

    def _to_native(self, parts: list[Any]) -> Any:
        native = _native.Blend(parts, self._phases[0][1])
        for step, weights in self._phases[1:]:
            native = native.then(step, weights)
        return native


Data = Dataset | Stream | Blend


def parts_of(data: Data) -> list[Dataset | Stream]:
    return data._parts if isinstance(data, Blend) else [data]


def with_parts(data: Data, parts: list[Dataset | Stream]) -> Data:
    return Blend(parts, data._phases) if isinstance(data, Blend) else parts[0]


def _checked(weights: Any) -> list[float]:
    if not (listed := arguments.listed(weights)):
        raise arguments.refuse("A blend's weights", "a number for each part", weights)
    return [arguments.real("A blend's weight", weight) for weight in listed]
