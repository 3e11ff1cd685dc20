import abc
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from infeed._core import arguments
from infeed._fields.base import Field


class UnpackingField(Mapping[str, "TextPart"], abc.ABC):
    """A native field of several tensors. It is a dict of them, so it unpacks among other fields."""

    _columns: list[str]
    _outputs: list[str]
    _prefix = ""

    def __getitem__(self, name: str) -> "TextPart":
        if name not in list(self):
            raise KeyError(name)
        return TextPart(self, name.removeprefix(self._prefix))

    def __iter__(self) -> Iterator[str]:
        return (self._prefix + name for name in self._outputs)

    def __len__(self) -> int:
        return len(self._outputs)

    def _set_outputs(self, names: Any, choices: Any, prefix: str) -> None:
        listed = arguments.listed(names)
        if not listed:
            raise arguments.refuse("outputs", "one name or more", names)
        self._outputs = [arguments.choice("Each output", name, choices).name for name in listed]
        self._prefix = arguments.text("prefix", prefix)

    def _made_of(self, used: list[str]) -> list[str]:
        """The outputs that its native field makes, of which those are in use."""
        return used

    @abc.abstractmethod
    def _to_native(self, outputs: list[str]) -> Any: ...


@dataclasses.dataclass(frozen=True, eq=False)
class TextPart(Field):
    """One output of such a field, whose other parts share its work."""

    text: UnpackingField
    output: str
