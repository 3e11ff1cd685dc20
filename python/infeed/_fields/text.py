import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from infeed import _native
from infeed._core import arguments, log
from infeed._fields import tokenizers
from infeed._fields.base import Field

_USUAL_OUTPUTS = ["input_ids", "attention_mask", "token_type_ids"]


class Text(Mapping[str, "TextPart"]):
    """Tokens of one column, or of a pair of two: int64, cut and padded to `max_length`.

    It gives a dict of `input_ids`, `attention_mask` and `token_type_ids`, or of those in
    `outputs`, and it unpacks, as in `{**Text(...), "labels": Label()}`.

    Args:
        tokenizer: A vocab.txt, a tokenizer.json, a hub name or a Hugging Face tokenizer.
        lowercase: Needed with a vocab.txt: True for an uncased model.
        outputs: It may also name "labels": the ids, with -100 for the padding.
        pad_id: For a tokenizer that has no padding token.
        padding_side: "right" or "left". By default it is the right, with a warning if the
            tokenizer pads on the left.
    """

    # For a Text that an earlier release pickled.
    _padding_side = "right"
    _warns_of_type_ids = False

    def __init__(
        self,
        columns: str | Sequence[str],
        tokenizer: Any,
        max_length: int,
        *,
        lowercase: bool | None = None,
        outputs: Sequence[str] | None = None,
        pad_id: int | None = None,
        padding_side: str | None = None,
    ) -> None:
        self._columns = arguments.columns("Text's columns", columns)
        self._max_length = arguments.integer("max_length", max_length, bits=32)
        names = _USUAL_OUTPUTS if outputs is None else arguments.listed(outputs)
        self._outputs = [arguments.choice("Each output", n, _native.TextOutput).name for n in names]
        if pad_id is not None and arguments.integer("pad_id", pad_id, bits=32) < 0:
            raise arguments.refuse("pad_id", "a token's id", pad_id)
        lowercase = None if lowercase is None else arguments.flag("lowercase", lowercase)
        self._description = tokenizers.describe(tokenizer, lowercase, pad_id)
        self._tokenizer = self._description.load()
        self._warns_of_type_ids = outputs is None and self._description.shuns_type_ids
        if padding_side is not None:
            self._padding_side = arguments.choice(
                "padding_side", padding_side, _native.PaddingSide
            ).name
        elif self._description.pads_left:
            log.warn(
                f"{self._description.name} pads on the left, but Text pads on the right. "
                "Pass padding_side='left', or 'right' to keep that."
            )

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
        if self._warns_of_type_ids and "token_type_ids" in outputs:
            self._warns_of_type_ids = False
            log.warn(
                f"Text gives token_type_ids, but the models of {self._description.name} take none, "
                "and GPT-2's logits change if it gets them. "
                "Pass outputs=['input_ids', 'attention_mask']."
            )
        return _native.Text(
            self._columns,
            self._tokenizer,
            self._max_length,
            [_native.TextOutput[name] for name in outputs],
            _native.PaddingSide[self._padding_side],
        )


@dataclasses.dataclass(frozen=True, eq=False)
class TextPart(Field):
    """One output of a `Text`, whose other parts share its tokenizing."""

    text: Text
    output: str
