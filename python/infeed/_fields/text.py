from collections.abc import Sequence
from typing import Any

from infeed import _native
from infeed._core import arguments, log
from infeed._fields import tokenizers
from infeed._fields.base import native_dtype
from infeed._fields.unpacking import TextPart, UnpackingField

__all__ = ["Text", "TextPart", "TokenField"]  # Pickles look for TextPart here.

_USUAL_OUTPUTS = ["input_ids", "attention_mask", "token_type_ids"]


class TokenField(UnpackingField):
    """One that has a tokenizer, which a pickle holds as its description."""

    _description: tokenizers.Description
    _tokenizer: Any = None
    _dtype = "int64"
    _padding_side = "right"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_tokenizer": None}

    def _loaded(self) -> Any:
        self._tokenizer = self._tokenizer or self._description.load()
        return self._tokenizer

    def _set_dtype(self, dtype: Any) -> None:
        self._dtype = native_dtype("int64" if dtype is None else dtype).name

    def _set_padding_side(self, side: str) -> None:
        self._padding_side = arguments.choice("padding_side", side, _native.PaddingSide).name


class Text(TokenField):
    """Tokens of one column, or of a pair of two, cut and padded to `max_length`.

    It gives a dict of `input_ids`, `attention_mask` and `token_type_ids`, or of those in
    `outputs`, and it unpacks, as in `{**Text(...), "labels": Label()}`.

    Args:
        tokenizer: A vocab.txt, a tokenizer.json, a hub name, a Hugging Face tokenizer or
            `Characters`.
        lowercase: Needed with a vocab.txt: True for an uncased model.
        outputs: "model" for those that the tokenizer's model takes, or a list, which may also name
            "labels" (the ids, padded with -100), "word_ids", "sequence_ids" and "offset_mapping".
        pad_id: By default the padding token, or else end-of-text, or else 0.
        padding_side: "right" or "left". By default it is the right, with a warning if the
            tokenizer pads on the left.
        truncation: "longest_first", "only_first", "only_second", or False to refuse a long text.
        stride: A long text then fills several rows, which overlap by so many tokens.
        words: The column holds a list of words.
        count: A column holds a list of texts, and a row has so many: `[batch, count, max_length]`.
        choose: A column holds a list of texts, such as captions, and a row has one at random.
        start_tokens: The special tokens before each text, in place of the tokenizer's own, such as
            Whisper's for the language and the task.
        dtype: int64 or int32.
        prefix: Goes before the name of each output.
    """

    # For a Text that an earlier release pickled.
    _warns_of_type_ids = _words = _choose = False
    _truncation: str | None = None
    _stride: int | None = None
    _count: int | None = None

    def __init__(
        self,
        columns: str | Sequence[str],
        tokenizer: Any,
        max_length: int,
        *,
        lowercase: bool | None = None,
        outputs: str | Sequence[str] | None = None,
        pad_id: int | None = None,
        padding_side: str | None = None,
        truncation: str | bool | None = None,
        stride: int | None = None,
        words: bool = False,
        count: int | None = None,
        choose: bool = False,
        start_tokens: Sequence[str] | None = None,
        dtype: Any = None,
        prefix: str = "",
    ) -> None:
        self._columns = arguments.columns("Text's columns", columns)
        self._max_length = arguments.integer("max_length", max_length, bits=32)
        self._stride = arguments.optional_integer("stride", stride, bits=32)
        self._count = arguments.optional_integer("count", count, bits=32)
        self._words = arguments.flag("words", words)
        self._choose = arguments.flag("choose", choose)
        self._set_dtype(dtype)
        if isinstance(truncation, bool):
            truncation = "longest_first" if truncation else "do_not_truncate"
        if truncation is not None:
            self._truncation = arguments.choice("truncation", truncation, _native.Truncation).name
        lowercase = None if lowercase is None else arguments.flag("lowercase", lowercase)
        self._description = tokenizers.describe(tokenizer, lowercase, token_id("pad_id", pad_id))
        if start_tokens is not None:
            if len(self._columns) > 1:
                raise arguments.refuse("With start_tokens, Text's columns", "just one", columns)
            tokens = [arguments.text("Each start token", t) for t in arguments.listed(start_tokens)]
            self._description = tokenizers.with_start_tokens(self._description, tokens)
        self._loaded()
        names = _USUAL_OUTPUTS if outputs is None else outputs
        if isinstance(names, str) and names == "model":
            names = tokenizers.model_inputs(tokenizer, self._description)
        self._set_outputs(names, _native.TextOutput, prefix)
        self._warns_of_type_ids = outputs is None and self._description.shuns_type_ids
        if padding_side is not None:
            self._set_padding_side(padding_side)
        elif self._description.pads_left:
            log.warn(
                f"{self._description.name} pads on the left, but Text pads on the right. "
                "Pass padding_side='left', or 'right' to keep that."
            )

    def __repr__(self) -> str:
        return f"Text({self._columns}, {self._description.name!r}, {self._max_length})"

    def _to_native(self, outputs: list[str]) -> Any:
        if self._warns_of_type_ids and "token_type_ids" in outputs:
            self._warns_of_type_ids = False
            log.warn(
                f"Text gives token_type_ids, but the models of {self._description.name} take none, "
                "and GPT-2's logits change if it gets them. Pass outputs='model'."
            )
        return _native.Text(
            self._columns,
            self._loaded(),
            self._max_length,
            [_native.TextOutput[name] for name in outputs],
            _native.PaddingSide[self._padding_side],
            self._truncation and _native.Truncation[self._truncation],
            self._stride,
            self._words,
            self._count,
            _native.DType[self._dtype],
            self._choose,
        )


def token_id(name: str, value: Any) -> int | None:
    number = arguments.optional_integer(name, value, bits=32)
    if number is not None and number < 0:
        raise arguments.refuse(name, "a token's id", value)
    return number
