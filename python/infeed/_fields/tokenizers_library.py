"""Encodes batches with Hugging Face's `tokenizers`, 0.x or 1.x, which releases the GIL."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any, cast

from infeed import _native
from infeed._core import extras
from infeed._core.errors import ConfigError

PAD_TOKENS = ("[PAD]", "<pad>", "<|pad|>")

Encode = Callable[[list[Any]], list[Any]]


class _Version0:
    def __init__(self, module: Any, json_text: str, splits_special_tokens: bool) -> None:
        self._build = functools.partial(module.Tokenizer.from_str, json_text)
        self._splits = splits_special_tokens
        self.vocabulary = self._build()
        self.pad_id = (self.vocabulary.padding or {}).get("pad_id")

    def encoder(self, max_length: int | None) -> Encode:
        tokenizer = self._build()  # Its settings are its own, and other threads use other lengths.
        tokenizer.encode_special_tokens = self._splits
        saved = tokenizer.truncation or {}
        tokenizer.no_padding()
        tokenizer.no_truncation()
        if max_length is not None:
            kept = {key: saved[key] for key in ("strategy", "direction") if key in saved}
            tokenizer.enable_truncation(max_length, **kept)
        return cast(Encode, tokenizer.encode_batch_fast)

    def were_cut(self, texts: list[Any], encodings: list[Any]) -> list[bool]:
        return [bool(one.overflowing) for one in encodings]


class _Version1:
    def __init__(self, module: Any, json_text: str, splits_special_tokens: bool) -> None:
        tokenizer = module.Tokenizer.from_str(json_text)
        self._module, self._splits, self._saved = (
            module,
            splits_special_tokens,
            tokenizer.truncation,
        )
        self.vocabulary = tokenizer.compile()
        self.pad_id = tokenizer.padding and tokenizer.padding.pad_id

    def encoder(self, max_length: int | None) -> Encode:
        kept = (self._saved.strategy, self._saved.direction) if self._saved else ()
        return functools.partial(
            self.vocabulary.encode_batch,
            encode_special_tokens=self._splits,
            padding=None,
            truncation=max_length and self._module.Truncation(max_length, *kept),
        )

    def were_cut(self, texts: list[Any], encodings: list[Any]) -> list[bool]:
        """It keeps nothing of what it cuts off, so it is asked for one token more."""
        length = len(encodings[0].ids)
        return [len(one.ids) > length for one in self.encoder(length + 1)(texts)]


def load(name: str, json_text: str, splits_special_tokens: bool) -> Any:
    """Gives a native tokenizer that calls the library."""
    module = extras.require("tokenizers", f"The tokenizer {name}")
    version = _Version0 if module.__version__.startswith("0.") else _Version1
    try:
        library = version(module, json_text, splits_special_tokens)
    except Exception as error:  # The library raises nothing narrower.
        raise ConfigError(f"{name} cannot be read ({error}).") from None
    pad_ids = [library.pad_id, *map(library.vocabulary.token_to_id, PAD_TOKENS)]
    pad_id = next((found for found in pad_ids if found is not None), None)
    if pad_id is None:
        raise ConfigError(f"{name} has no padding token. Give Text a pad_id.")

    made_of = (module.__version__, splits_special_tokens, json_text)
    empty, empty_pair = (one.ids for one in library.encoder(None)(["", ("", "")]))
    facts = _native.TokenizerFacts(
        int.from_bytes(hashlib.sha256(repr(made_of).encode()).digest()[:8], "little"),
        pad_id,
        max(*library.vocabulary.get_vocab().values(), *empty_pair),
        len(empty),
        len(empty_pair),
        True,
    )
    encoder = functools.cache(library.encoder)

    def encode(texts: list[Any], max_length: int) -> list[list[Any]]:
        encodings = encoder(max_length)(texts)
        results: list[list[Any]] = [[one.ids, one.type_ids, False] for one in encodings]
        if full := [i for i, (ids, _, _) in enumerate(results) if len(ids) == max_length]:
            cut = library.were_cut([texts[i] for i in full], [encodings[i] for i in full])
            for i, was_cut in zip(full, cut, strict=True):
                results[i][2] = was_cut
        return results

    return _native.library_tokenizer(encode, facts)
