"""From whatever names a tokenizer to a native one: infeed's WordPiece, or the library's."""

import dataclasses
import functools
import json
import os
from pathlib import Path
from typing import Any

from infeed import _native
from infeed._core import arguments, extras
from infeed._core.errors import ConfigError, NeedsPython
from infeed._core.log import logger
from infeed._fields import tokenizers_library


@dataclasses.dataclass(frozen=True)
class Description:
    """All that makes a tokenizer, in a form that can be pickled."""

    name: str
    json_text: str | None = dataclasses.field(default=None, repr=False)  # Else it is a vocab.txt.
    lowercase: bool | None = None
    splits_special_tokens: bool = False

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
        logger.info("%s: %s.", description.name, reason)
    return tokenizers_library.load(
        description.name, str(description.json_text), description.splits_special_tokens
    )


def describe(tokenizer: Any, lowercase: bool | None, pad_id: int | None) -> Description:
    if isinstance(tokenizer, str | os.PathLike):
        path = _find_file(os.fspath(tokenizer))
        text = path.read_text("utf-8-sig", "replace")
        if not text.lstrip().startswith("{"):
            if pad_id is not None:
                raise ConfigError("A vocab.txt pads with [PAD]. Leave pad_id out.")
            return Description(str(path), lowercase=lowercase)
        return _describe_json(str(path), text, lowercase, pad_id)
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
    return dataclasses.replace(described, splits_special_tokens=bool(splits))


def _find_file(name: str) -> Path:
    path = Path(arguments.path("Text's tokenizer", name))
    for candidate in (path, path / "tokenizer.json", path / "vocab.txt"):
        if candidate.is_file():
            return candidate
    if path.is_dir() or name.endswith((".txt", ".json")) or name.startswith(("/", ".", "~")):
        raise ConfigError(f"There is no tokenizer.json or vocab.txt at {path}. Check the path.")
    hub = extras.require("huggingface_hub", f"Fetching the tokenizer {name!r}")
    try:
        return Path(hub.hf_hub_download(name, "tokenizer.json"))
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        raise ConfigError(
            f"{name!r} is no file, and the hub gave no tokenizer.json of that name ({cause}). "
            "Check the name, or give the path of a tokenizer.json."
        ) from error


def _describe_json(
    name: str, text: str, lowercase: bool | None, pad_id: int | None, cut_side: str | None = None
) -> Description:
    """Puts the padding and the truncation into the JSON, where both tokenizers look for them."""
    try:
        root = json.loads(text)
        dropout = root["model"].get("dropout")
    except (ValueError, KeyError, AttributeError) as error:
        raise ConfigError(f"{name} is no tokenizer.json ({error!r}). Download it again.") from None
    if dropout:
        raise ConfigError(f"{name} has BPE dropout, which is random. Use it in an Apply field.")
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
    return Description(name, text if pad_id is None and cut_side is None else json.dumps(root))
