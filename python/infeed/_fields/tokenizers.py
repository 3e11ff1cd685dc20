"""From whatever names a tokenizer to a native one, which may call Hugging Face's library."""

import dataclasses
import functools
import json
import os
from collections.abc import Sequence
from typing import Any

from infeed import _native
from infeed._core import arguments, log
from infeed._core.errors import ConfigError, NeedsPython
from infeed._fields import tokenizers_library
from infeed._fields.tokenizer_folder import TokenizerFolder

Named = tuple[tuple[str, str], ...]

_PAD_TOKENS = ("[PAD]", "<pad>", "<|pad|>")  # Native code finds these by itself.
# For a tokenizer whose files leave these to its class in transformers.
_USUAL_TOKENS = {
    "bos_token": ("<|begin_of_text|>", "<bos>", "<s>", "<|endoftext|>"),
    "eos_token": ("<|endoftext|>", "<|end_of_text|>", "<eos>", "</s>"),
}


@dataclasses.dataclass(frozen=True)
class Characters:
    """A tokenizer with an id for each character, which is its position in `alphabet`.

    In a list, a longer entry such as "<pad>" only holds a place. "<pad>" pads, or else 0 does.
    """

    alphabet: str | Sequence[str]


@dataclasses.dataclass(frozen=True)
class Description:
    """All that makes a tokenizer, in a form that can be pickled."""

    name: str
    json_text: str | None = dataclasses.field(default=None, repr=False)  # Else it is a vocab.txt,
    lowercase: bool | None = None
    splits_special_tokens: bool = False
    pads_left: bool = False
    shuns_type_ids: bool = False
    special_tokens: Named = ()
    chat_templates: Named = dataclasses.field(default=(), repr=False)
    model_inputs: tuple[str, ...] = ()
    alphabet: tuple[str, ...] | None = None  # unless it has this,
    pad_id: int | None = None  # with which this goes.

    def load(self) -> Any:
        if self.alphabet is not None:
            return _native.characters(self.alphabet, self.pad_id)
        if self.json_text is None:
            return _native.load_tokenizer(self.name, self.lowercase)
        return _load_json(self)


@functools.lru_cache(maxsize=4)
def _load_json(description: Description) -> Any:
    name, text, splits = (
        description.name,
        str(description.json_text),
        description.splits_special_tokens,
    )
    roles = map(dict(description.special_tokens).get, ("eos_token", "mask_token"))
    facts = (*roles, tokenizers_library.released_identity(text, splits), splits)
    try:
        if splits:
            raise NeedsPython("it splits special tokens, which only `tokenizers` does")
        return _native.tokenizer_of_json(text, None, *facts)
    except NeedsPython as reason:
        log.logger.warning("%s: %s. That takes several times as long.", name, reason)
    except ConfigError as error:
        raise ConfigError(f"{name}: {error}.") from None
    return _native.tokenizer_of_json(text, tokenizers_library.encoder(name, text, splits), *facts)


def model_inputs(tokenizer: Any, description: Description) -> Sequence[str]:
    """Files that do not list them leave that to the tokenizer's class in transformers."""
    if description.model_inputs:
        return description.model_inputs
    folder = (
        TokenizerFolder(os.fspath(tokenizer)) if isinstance(tokenizer, str | os.PathLike) else None
    )
    if folder is not None and folder.has_settings:
        return list(folder.load_with_transformers("do not list its outputs").model_input_names)
    root = json.loads(description.json_text or "{}")
    has_types = not root or root["model"].get("continuing_subword_prefix") == "##"
    return [
        "input_ids",
        *["token_type_ids"] * (has_types and not description.alphabet),
        "attention_mask",
    ]


def describe(
    tokenizer: Any, lowercase: bool | None, pad_id: int | None, is_for_chats: bool = False
) -> Description:
    if isinstance(tokenizer, Characters):
        letters = tuple(arguments.text("Each of an alphabet", one) for one in tokenizer.alphabet)
        return Description("Characters", alphabet=letters, pad_id=pad_id)
    if isinstance(tokenizer, str | os.PathLike):
        try:
            return _describe_files(
                TokenizerFolder(os.fspath(tokenizer)), lowercase, pad_id, is_for_chats
            )
        except (LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ConfigError(
                f"{tokenizer} has settings that are damaged ({error!r}). Download it again."
            ) from error
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if type(backend).__name__ == "CompiledTokenizer":
        raise ConfigError("A field needs the Tokenizer itself. Pass it without calling compile().")
    if not hasattr(backend, "to_str"):
        wanted = "a vocab.txt, a tokenizer.json, a hub name or a fast Hugging Face tokenizer"
        raise arguments.refuse("The tokenizer", wanted, tokenizer)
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
    templates = getattr(tokenizer, "chat_template", None) or {}
    roles = getattr(tokenizer, "special_tokens_map", dict(described.special_tokens))
    return dataclasses.replace(
        described,
        special_tokens=tuple(
            (key, str(token)) for key, token in roles.items() if key.endswith("_token")
        ),
        chat_templates=(("default", templates),)
        if isinstance(templates, str)
        else tuple(templates.items()),
        model_inputs=tuple(getattr(tokenizer, "model_input_names", ())),
        splits_special_tokens=bool(splits),
        pads_left=getattr(tokenizer, "padding_side", "left" if described.pads_left else None)
        == "left",
        shuns_type_ids=described.shuns_type_ids
        and "token_type_ids" not in getattr(tokenizer, "model_input_names", ()),
    )


def _describe_files(
    folder: TokenizerFolder, lowercase: bool | None, pad_id: int | None, is_for_chats: bool
) -> Description:
    name, settings, roles = str(folder.file), folder.settings, folder.special_tokens()
    text = folder.file.read_text("utf-8-sig", "replace")
    root = _parse(name, text) if text.lstrip().startswith("{") else None
    amendment = folder.amendment(root)
    if not amendment and folder.is_split_otherwise(root):
        amendment = "name a class with its own rule for splitting words" if is_for_chats else None
        log.logger.warning(
            "transformers may split words otherwise than the tokenizer.json of %s does. This field "
            "follows %s. To choose, pass the tokenizer object that you will generate with.",
            folder.name,
            "transformers" if is_for_chats else "that file",
        )
    if amendment:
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
        if pad_id is None and (pad := roles.get("pad_token")) not in (None, *_PAD_TOKENS):
            pad_id = _added_ids(root).get(str(pad))
        cut_side = "left" if settings.get("truncation_side") == "left" else None
        described = _describe_json(name, text, lowercase, pad_id, cut_side)
    pads_left = described.pads_left or settings.get("padding_side") == "left"
    usual = {key: token for key, token in described.special_tokens if key not in settings}
    return dataclasses.replace(
        described,
        pads_left=pads_left,
        special_tokens=tuple((usual | roles).items()),
        chat_templates=tuple(folder.chat_templates().items()),
        model_inputs=tuple(settings.get("model_input_names") or ()),
    )


def with_start_tokens(description: Description, tokens: Sequence[str]) -> Description:
    root = json.loads(description.json_text or "{}")
    processor = root.get("post_processor") or {}
    templates = [own for own in processor.get("processors", [processor]) if "single" in own]
    if not templates:
        raise ConfigError(
            f"{description.name} has no template of special tokens, whose start could be replaced. "
            "Put the tokens into the texts."
        )
    ids, template = _added_ids(root), templates[0]
    for token in tokens:
        if token not in ids:
            raise ConfigError(f"{description.name} has no special token {token!r}. Correct it.")
        template["special_tokens"][token] = {"id": token, "ids": [ids[token]], "tokens": [token]}
    text_at = next(i for i, piece in enumerate(template["single"]) if "Sequence" in piece)
    template["single"][:text_at] = [{"SpecialToken": {"id": own, "type_id": 0}} for own in tokens]
    return dataclasses.replace(description, json_text=json.dumps(root))


def _added_ids(root: dict[str, Any]) -> dict[str, int]:
    return {token["content"]: token["id"] for token in root.get("added_tokens") or ()}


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
    """Puts the padding and the truncation into the JSON, where native code looks for them."""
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
    added = _added_ids(root)
    usual = {key: t for key, tokens in _USUAL_TOKENS.items() for t in tokens[::-1] if t in added}
    return Description(
        name,
        text,
        pads_left=pads_left,
        shuns_type_ids=_is_of_a_decoder(root),
        special_tokens=tuple(usual.items()),
    )
