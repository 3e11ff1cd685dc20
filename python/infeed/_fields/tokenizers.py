"""From whatever names a tokenizer to a native one: infeed's WordPiece, or the library's."""

import dataclasses
import functools
import json
import os
from typing import Any

from infeed import _native
from infeed._core import arguments, log
from infeed._core.errors import ConfigError, NeedsPython
from infeed._fields import tokenizers_library
from infeed._fields.tokenizer_folder import TokenizerFolder


@dataclasses.dataclass(frozen=True)
class Description:
    """All that makes a tokenizer, in a form that can be pickled."""

    name: str
    json_text: str | None = dataclasses.field(default=None, repr=False)  # Else it is a vocab.txt.
    lowercase: bool | None = None
    splits_special_tokens: bool = False
    pads_left: bool = False
    shuns_type_ids: bool = False

    def load(self) -> Any:
        if self.json_text is None:
            return _native.load_tokenizer(self.name, self.lowercase)
        return _load_json(self)


@functools.lru_cache(maxsize=4)
def _load_json(description: Description) -> Any:
    try:
        if not description.splits_special_tokens:
            return _native.wordpiece_of_json(description.json_text)
    except NeedsPython as reason:
        log.logger.info("%s: %s.", description.name, reason)
    return tokenizers_library.load(
        description.name, str(description.json_text), description.splits_special_tokens
    )


def describe(tokenizer: Any, lowercase: bool | None, pad_id: int | None) -> Description:
    if isinstance(tokenizer, str | os.PathLike):
        return _describe_files(TokenizerFolder(os.fspath(tokenizer)), lowercase, pad_id)
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if type(backend).__name__ == "CompiledTokenizer":
        raise ConfigError("Text needs the Tokenizer itself. Pass it without calling compile().")
    if not hasattr(backend, "to_str"):
        wanted = "a vocab.txt, a tokenizer.json, a hub name or a fast Hugging Face tokenizer"
        raise arguments.refuse("Text's tokenizer", wanted, tokenizer)
    described = _describe_json(
        f"the {type(tokenizer).__name__}",
        backend.to_str(),
        lowercase,
        getattr(tokenizer, "pad_token_id", None) if pad_id is None else pad_id,
        getattr(tokenizer, "truncation_side", None),
    )
    splits = getattr(tokenizer, "split_special_tokens", False) or getattr(
        backend, "encode_special_tokens", False
    )
    return dataclasses.replace(
        described,
        splits_special_tokens=bool(splits),
        pads_left=getattr(tokenizer, "padding_side", "left" if described.pads_left else None)
        == "left",
        shuns_type_ids=described.shuns_type_ids
        and "token_type_ids" not in getattr(tokenizer, "model_input_names", ()),
    )


def _describe_files(
    folder: TokenizerFolder, lowercase: bool | None, pad_id: int | None
) -> Description:
    name, settings = str(folder.file), folder.settings
    text = folder.file.read_text("utf-8-sig", "replace")
    root = _parse(name, text) if text.lstrip().startswith("{") else None
    if amendment := folder.amendment(root):
        described = describe(folder.load_with_transformers(amendment), lowercase, pad_id)
        return dataclasses.replace(described, name=folder.name)
    if root is None:
        if pad_id is not None:
            raise ConfigError("A vocab.txt pads with [PAD]. Leave pad_id out.")
        saved = settings.get("do_lower_case", lowercase)
        if lowercase not in (None, saved):
            log.warn(f"{folder.name} says the opposite of lowercase={lowercase}, which is used.")
        described = Description(name, lowercase=saved if lowercase is None else lowercase)
    else:
        if pad_id is None and folder.pad_token() not in (None, *tokenizers_library.PAD_TOKENS):
            ids = {token["content"]: token["id"] for token in root.get("added_tokens") or ()}
            pad_id = ids.get(folder.pad_token())
        cut_side = "left" if settings.get("truncation_side") == "left" else None
        described = _describe_json(name, text, lowercase, pad_id, cut_side)
    pads_left = described.pads_left or settings.get("padding_side") == "left"
    return dataclasses.replace(described, pads_left=pads_left)


def _parse(name: str, text: str) -> dict[str, Any]:
    try:
        root: dict[str, Any] = json.loads(text)
        dropout = root["model"].get("dropout")
    except (ValueError, KeyError, AttributeError) as error:
        raise ConfigError(f"{name} is no tokenizer.json ({error!r}). Download it again.") from None
    if dropout:
        raise ConfigError(f"{name} has BPE dropout, which is random. Use it in an Apply field.")
    return root


def _is_of_a_decoder(root: dict[str, Any]) -> bool:
    """As GPT-2's is: byte-level, and with no token that parts two texts."""
    processor = json.dumps(root.get("post_processor"))
    is_byte_level = '"ByteLevel"' in json.dumps(root.get("pre_tokenizer"))
    return is_byte_level and not any(word in processor for word in ("Roberta", "[SEP]", "</s>"))


def _describe_json(
    name: str, text: str, lowercase: bool | None, pad_id: int | None, cut_side: str | None = None
) -> Description:
    """Puts the padding and the truncation into the JSON, where both tokenizers look for them."""
    root = _parse(name, text)
    pads_left = (root.get("padding") or {}).get("direction") == "Left"
    normalizer = json.dumps(root.get("normalizer"))
    if lowercase not in (None, '"lowercase": true' in normalizer or '"Lowercase"' in normalizer):
        raise ConfigError(f"{name} says the opposite of lowercase={lowercase}. Leave that out.")
    if pad_id is not None:
        root["padding"] = {
            "strategy": "BatchLongest",
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": pad_id,
            "pad_type_id": 0,
            "pad_token": "",
        }
    if cut_side is not None:
        side = cut_side.capitalize()
        root["truncation"] = {
            "direction": side,
            "max_length": 512,
            "strategy": "LongestFirst",
            "stride": 0,
        }
    text = text if pad_id is None and cut_side is None else json.dumps(root)
    return Description(name, text, pads_left=pads_left, shuns_type_ids=_is_of_a_decoder(root))
