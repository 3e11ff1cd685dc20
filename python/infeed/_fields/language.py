"""The fields for language models. docs/language-models.md is the guide."""

from collections.abc import Mapping, Sequence
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError
from infeed._fields import tokenizers
from infeed._fields.chats import ChatRenderer
from infeed._fields.text import TokenField, token_id


class TokenRows(TokenField):
    """What they share: how documents become rows, and the tensors of those."""

    def __init__(
        self,
        columns: list[str],
        length: int,
        pack: str | bool,
        overlong: str,
        outputs: Sequence[str] | None,
        pad_id: int | None,
        position_offset: int,
        dtype: Any,
        prefix: str,
        has_labels: bool = True,
    ) -> None:
        if pack not in ("concat", "fit") and pack is not False:
            raise arguments.refuse("pack", "'concat', 'fit' or False", pack)
        self._columns = columns
        self._length = arguments.integer("length", length, bits=32)
        self._pack = pack or "none"
        self._overlong = arguments.choice("overlong", overlong, _native.Overlong).name
        self._pad_id = token_id("pad_id", pad_id)
        self._position_offset = arguments.integer("position_offset", position_offset, bits=32)
        self._set_dtype(dtype)
        usual = [
            "input_ids",
            *["labels"] * has_labels,
            "position_ids" if pack else "attention_mask",
        ]
        self._set_outputs(usual if outputs is None else outputs, _native.TokenOutput, prefix)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._columns}, {self._length}, pack={self._pack!r})"

    def _set_tokenizer(self, tokenizer: Any, lowercase: bool | None = None) -> None:
        self._description = tokenizers.describe(tokenizer, lowercase, None, isinstance(self, Chat))
        self._loaded()

    def _rows(self, outputs: list[str]) -> Any:
        return _native.TokenRows(
            self._length,
            _native.Pack[self._pack],
            _native.Overlong[self._overlong],
            [_native.TokenOutput[name] for name in outputs],
            _native.DType[self._dtype],
            self._pad_id,
            self._position_offset,
            _native.PaddingSide[self._padding_side],
        )


class CausalLM(TokenRows):
    """Documents to predict the next token of, in rows of `length`.

    A document is the tokenizer's own encoding, and then its end-of-text token. It unpacks to
    `input_ids`, `labels` (not shifted, and -100 where there is no loss), and `position_ids` if it
    is packed or else `attention_mask`.

    Args:
        tokenizer: As `Text` takes it, or None if the column holds ids.
        pack: "concat" puts documents end to end and cuts at the rows' ends. "fit" keeps them whole
            and pads the rest. False gives each its own row.
        overlong: What becomes of a document that is longer than a row: "split", "truncate", "skip"
            or "raise".
        eos: Another token or id to end documents with, or False. Of ids, it only marks their ends.
        outputs: It may also name "segment_ids" and "targets", which are the labels shifted left.
        pad_id: By default the padding token, or else end-of-text, or else 0.
        position_offset: The first position of each piece of a row.
        dtype: int64, int32 or int16, or without labels uint32 or uint16.
        prefix: Goes before the name of each output.
    """

    def __init__(
        self,
        column: str,
        tokenizer: Any,
        length: int,
        *,
        pack: str | bool = "concat",
        overlong: str = "split",
        eos: str | int | bool | None = None,
        outputs: Sequence[str] | None = None,
        pad_id: int | None = None,
        position_offset: int = 0,
        dtype: Any = None,
        prefix: str = "",
    ) -> None:
        columns = [arguments.column("CausalLM's column", column)]
        super().__init__(
            columns, length, pack, overlong, outputs, pad_id, position_offset, dtype, prefix
        )
        self._eos = eos if eos is False or isinstance(eos, str) else token_id("eos", eos)
        self._has_tokenizer = tokenizer is not None
        if self._has_tokenizer:
            self._set_tokenizer(tokenizer)

    def _to_native(self, outputs: list[str]) -> Any:
        tokenizer = self._loaded() if self._has_tokenizer else None
        eos = _native.NoEos() if self._eos is False else self._eos
        return _native.CausalLM(*self._columns, tokenizer, self._rows(outputs), eos)


class MaskedLM(TokenRows):
    """BERT's masking, fresh every time. Its other arguments are those of `CausalLM`.

    Of the chosen tokens, 80% become the mask token, 10% a random one, and 10% stay. Special tokens
    are never chosen, and a row has at least one that is.

    Args:
        probability: Of each token to be chosen, or of each word with `whole_words`.
        lowercase: Needed with a vocab.txt: True for an uncased model.
    """

    def __init__(
        self,
        column: str,
        tokenizer: Any,
        length: int,
        *,
        probability: float = 0.15,
        whole_words: bool = False,
        pack: str | bool = False,
        overlong: str = "split",
        outputs: Sequence[str] | None = None,
        lowercase: bool | None = None,
        pad_id: int | None = None,
        position_offset: int = 0,
        dtype: Any = None,
        prefix: str = "",
    ) -> None:
        columns = [arguments.column("MaskedLM's column", column)]
        super().__init__(
            columns, length, pack, overlong, outputs, pad_id, position_offset, dtype, prefix
        )
        self._probability = arguments.real("probability", probability)
        self._whole_words = arguments.flag("whole_words", whole_words)
        self._set_tokenizer(tokenizer, lowercase)

    def _to_native(self, outputs: list[str]) -> Any:
        return _native.MaskedLM(
            *self._columns,
            self._loaded(),
            self._rows(outputs),
            self._probability,
            self._whole_words,
        )


class Chat(TokenRows):
    """Conversations, as the tokenizer's `apply_chat_template` gives their ids.

    Its other arguments are those of `CausalLM`.

    Args:
        columns: One of messages, with `role` and `content` or ShareGPT's `from` and `value`. Or a
            prompt and a completion, as texts or messages, of which only the completion has loss.
        template: Jinja, or the name of one of the tokenizer's templates.
        train_on: "assistant" is what it says, with the token that ends its turn. "last" is only
            its last turn, and "all" is every token.
        tools: The column of the tools' schemas.
        template_options: More variables for the template, such as `enable_thinking`.
        generation_prompt: Makes prompts to generate from. They have no labels, and are cut and
            padded on the left.
        padding_side: "right" or "left".
    """

    def __init__(
        self,
        columns: str | Sequence[str],
        tokenizer: Any,
        length: int,
        *,
        pack: str | bool = False,
        overlong: str = "truncate",
        template: str | None = None,
        train_on: str = "assistant",
        outputs: Sequence[str] | None = None,
        tools: str | None = None,
        template_options: Mapping[str, Any] | None = None,
        generation_prompt: bool = False,
        padding_side: str | None = None,
        pad_id: int | None = None,
        position_offset: int = 0,
        dtype: Any = None,
        prefix: str = "",
    ) -> None:
        names = arguments.columns("Chat's columns", columns)
        is_prompt = arguments.flag("generation_prompt", generation_prompt)
        if not 1 <= len(names) <= (1 if is_prompt else 2):
            raise ConfigError(
                "Chat takes a column of messages, or for training a prompt and a completion, "
                f"not {names}."
            )
        if train_on not in ("assistant", "last", "all"):
            raise arguments.refuse("train_on", "'assistant', 'last' or 'all'", train_on)
        read = names if tools is None else [*names, arguments.column("Chat's tools", tools)]
        super().__init__(
            read,
            length,
            pack,
            overlong,
            outputs,
            pad_id,
            position_offset,
            dtype,
            prefix,
            not is_prompt,
        )
        self._set_padding_side(padding_side or ("left" if is_prompt else "right"))
        self._set_tokenizer(tokenizer)
        self._renderer = ChatRenderer(
            self._description,
            template,
            dict(template_options or {}),
            None if is_prompt else train_on,
            has_tools=tools is not None,
        )

    def _to_native(self, outputs: list[str]) -> Any:
        renderer = self._renderer
        return _native.Chat(
            self._columns,
            self._loaded(),
            self._rows(outputs),
            renderer.render_all,
            renderer.identity,
            renderer.train_on is None,
        )
