import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._fields import tokenizers
from infeed._fields.columns import Field


class Text(Mapping[str, "TextPart"]):
    """Tokens of one column, or of a pair of two: int64, cut and padded on the right.

    It gives a dict of `input_ids`, `attention_mask` and `token_type_ids`, or of those in
    `outputs`, and it unpacks, as in `{**Text(...), "labels": Label()}`.

    Args:
        tokenizer: A vocab.txt, a tokenizer.json, a hub name or a Hugging Face tokenizer.
        lowercase: Needed with a vocab.txt: True for an uncased model.
        pad_id: For a tokenizer that has no padding token.
    """

    def __init__(
        self,
        columns: str | Sequence[str],
        tokenizer: Any,
        max_length: int,
        *,
        lowercase: bool | None = None,
        outputs: Sequence[str] | None = None,
        pad_id: int | None = None,
    ) -> None:
        self._columns = arguments.columns("Text's columns", columns)
        self._max_length = arguments.integer("max_length", max_length, bits=32)
        names = (
            list(_native.TextOutput.__members__) if outputs is None else arguments.listed(outputs)
        )
        self._outputs = [arguments.choice("Each output", n, _native.TextOutput).name for n in names]
        if pad_id is not None and arguments.integer("pad_id", pad_id, bits=32) < 0:
            raise arguments.refuse("pad_id", "a token's id", pad_id)
        lowercase = None if lowercase is None else arguments.flag("lowercase", lowercase)
        self._description = tokenizers.describe(tokenizer, lowercase, pad_id)
        self._tokenizer = self._description.load()

    def __getitem__(self, name: str) -> "TextPart":
        if name not in self._outputs:
            raise KeyError(name)
        return TextPart(self, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._outputs)

    def __len__(self) -> int:
        return len(self._outputs)

    def __repr__(self) -> str:
        return f"Text({self._columns}, {self._description.name!r}, {self._max_length})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_tokenizer": None}

    def _to_native(self, outputs: list[str]) -> Any:
        self._tokenizer = self._tokenizer or self._description.load()
        return _native.Text(
            self._columns,
            self._tokenizer,
            self._max_length,
            [_native.TextOutput[name] for name in outputs],
        )


@dataclasses.dataclass(frozen=True, eq=False)
class TextPart(Field):
    """One output of a `Text`, whose other parts share its tokenizing."""

    text: Text
    output: str
