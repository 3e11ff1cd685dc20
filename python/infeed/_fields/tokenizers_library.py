"""Encodes batches with Hugging Face's `tokenizers`, 0.x or 1.x, which releases the GIL."""

import contextlib
import functools
import hashlib
import importlib.metadata
from collections.abc import Callable
from typing import Any

from infeed._core import extras
from infeed._core.errors import ConfigError


def encoder(name: str, json_text: str, splits_special_tokens: bool) -> Callable[..., list[Any]]:
    """For native code, which adds the special tokens, cuts and pads."""
    module = extras.require("tokenizers", f"The tokenizer {name}")
    try:
        tokenizer = module.Tokenizer.from_str(json_text)
        if module.__version__.startswith("0."):
            tokenizer.encode_special_tokens = splits_special_tokens
            tokenizer.no_padding()
            tokenizer.no_truncation()
            quick, whole = tokenizer.encode_batch_fast, tokenizer.encode_batch
        else:
            whole = None
            quick = functools.partial(
                tokenizer.compile().encode_batch,
                encode_special_tokens=splits_special_tokens,
                padding=None,
                truncation=None,
            )
    except Exception as error:  # The library raises nothing narrower.
        raise ConfigError(f"{name} cannot be read ({error}).") from None

    def encode(texts: list[str], wants_places: bool) -> list[Any]:
        if not wants_places:
            return [(one.ids,) for one in quick(texts, add_special_tokens=False)]
        if whole is None:
            raise ConfigError(
                f"This field needs the offsets of {name}'s tokens, which tokenizers "
                f"{module.__version__} does not give. Install 'tokenizers<1'."
            )
        return [(e.ids, e.word_ids, e.offsets) for e in whole(texts, add_special_tokens=False)]

    return encode


def released_identity(json_text: str, splits_special_tokens: bool) -> int | None:
    """What the first release named the stage files of the library's tokens by."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        made_of = (importlib.metadata.version("tokenizers"), splits_special_tokens, json_text)
        return int.from_bytes(hashlib.sha256(repr(made_of).encode()).digest()[:8], "little")
    return None
