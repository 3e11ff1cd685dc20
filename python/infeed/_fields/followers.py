"""The fields that are `like` another: by one of its keys, or else by its column."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._fields.base import ColumnField, class_names
from infeed._fields.unpacking import UnpackingField


class Follower(ColumnField):
    like: Any

    def _like(self) -> str:
        return arguments.column(f"{type(self).__name__}'s like", self.like)


@dataclasses.dataclass(frozen=True)
class Length(Follower):
    """How many tokens, samples or frames of another field's row are real, as int64."""

    like: str | int

    def _to_native(self) -> Any:
        return _native.Length(self._like())


@dataclasses.dataclass(frozen=True)
class PaddingMask(Follower):
    """Which tokens, samples, frames or pixels of another field's row are real, as bool."""

    like: str | int

    def _to_native(self) -> Any:
        return _native.PaddingMask(self._like())


@dataclasses.dataclass(frozen=True)
class TokenLabels(Follower):
    """A tag for each word of a `Text(words=True)`, put on its first token, with -100 elsewhere.

    Tags are numbers, or names from `classes`.
    """

    column: str | int
    _: dataclasses.KW_ONLY
    like: str | int
    classes: Sequence[str] | None = None

    def _columns(self) -> list[str]:
        return [arguments.column("TokenLabels' column", self.column)]

    def _to_native(self) -> Any:
        names = class_names("Each class", self.classes)
        return _native.TokenLabels(*self._columns(), self._like(), names)


class AnswerSpan(UnpackingField):
    """The `start_positions` and `end_positions` of the first answer among a `Text`'s tokens.

    The column holds SQuAD's `text` and `answer_start`. Both positions are those of the row's first
    token where it has no whole answer.
    """

    def __init__(self, column: str, *, like: str, prefix: str = "") -> None:
        self._columns = [arguments.column("AnswerSpan's column", column)]
        self._outputs = ["start_positions", "end_positions"]
        self._prefix = arguments.text("prefix", prefix)
        self.like = arguments.column("AnswerSpan's like", like)

    def _made_of(self, used: list[str]) -> list[str]:
        return self._outputs

    def _to_native(self, outputs: list[str]) -> Any:
        return _native.AnswerSpan(*self._columns, self.like)
