"""A tokenizer's files as transformers saves them, where others may amend its tokenizer.json."""

import contextlib
import json
from pathlib import Path
from typing import Any

from infeed._core import arguments, extras
from infeed._core.errors import ConfigError

_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json")
_ADDED_TOKENS = "added_tokens.json"
_TEMPLATE = "chat_template.jinja"


class TokenizerFolder:
    """By a folder, a hub name, or one file, which then stands alone."""

    def __init__(self, name: str) -> None:
        path = Path(arguments.path("The tokenizer", name))
        self.file = _find_file(name, path)
        self.name = str(path) if path.exists() else name
        self._beside = beside = None if self.file == path else self.file.parent
        self.settings = {
            key: value for file in _SETTINGS for key, value in _read_json(beside, file).items()
        }
        self.has_settings = bool(self.settings)
        self._added = {
            *_read_json(beside, _ADDED_TOKENS),
            *map(_content, self.settings.get("added_tokens_decoder", {}).values()),
            *map(_content, self.settings.get("additional_special_tokens") or ()),
            *map(_content, _values(self.settings.get("extra_special_tokens") or ())),
        }

    def special_tokens(self) -> dict[str, str]:
        """By their roles, such as "eos_token"."""
        named = self.settings.get("extra_special_tokens")
        roles = (named if isinstance(named, dict) else {}) | self.settings
        return {
            key: _content(token)
            for key, token in roles.items()
            if key.endswith("_token") and isinstance(token, str | dict)
        }

    def chat_templates(self) -> dict[str, str]:
        """By their names."""
        saved = self.settings.get("chat_template") or []
        listed = [{"name": "default", "template": saved}] if isinstance(saved, str) else saved
        templates = {one["name"]: one["template"] for one in listed}
        if self._beside is not None:
            files = {
                path.stem: path for path in self._beside.glob("additional_chat_templates/*.jinja")
            }
            if (self._beside / _TEMPLATE).is_file():
                files["default"] = self._beside / _TEMPLATE
            templates |= {name: path.read_text("utf-8") for name, path in files.items()}
        return templates

    def amendment(self, root: dict[str, Any] | None) -> str | None:
        """What the other files change of a tokenizer.json, or of a vocab.txt if `root` is None."""
        known = (
            {token["content"] for token in root["added_tokens"]}
            if root and root.get("added_tokens")
            else set()
        )
        if root is None:
            known = {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}
        if added := sorted(self._added - known):
            return f"add the token {added[0]!r}"
        for key, own in _own_settings(root).items():
            if self.settings.get(key) not in (None, own):
                return f"set {key} to {self.settings[key]}"
        return None

    def is_split_otherwise(self, root: dict[str, Any] | None) -> bool:
        """transformers 5 gives GPT-2's class GPT-2's rule, whatever the tokenizer.json says."""
        is_gpt2 = str(self.settings.get("tokenizer_class")).startswith("GPT2Tokenizer")
        return is_gpt2 and ((root or {}).get("pre_tokenizer") or {}).get("type") == "Sequence"

    def load_with_transformers(self, amendment: str) -> Any:
        purpose = f"The tokenizer {self.name}, whose other files {amendment},"
        transformers = extras.require("transformers", purpose)
        try:
            return transformers.AutoTokenizer.from_pretrained(self.name, trust_remote_code=False)
        except Exception as error:
            cause = str(error).strip().splitlines()[0]
            raise ConfigError(
                f"{purpose} cannot be loaded by AutoTokenizer ({cause}). "
                f"Pass the tokenizer itself, or the path of {self.file.name} to ignore them."
            ) from error


def _own_settings(root: dict[str, Any] | None) -> dict[str, Any]:
    """What a tokenizer.json says by itself, under the names of transformers' settings."""
    own: dict[str, Any] = {"split_special_tokens": False}
    if root is None:
        return own | {
            "tokenize_chinese_chars": True,
            "strip_accents": None,
            "truncation_side": "right",
        }
    normalizer, splitter = root.get("normalizer") or {}, root.get("pre_tokenizer") or {}
    if normalizer.get("type") == "BertNormalizer":
        own["do_lower_case"] = normalizer.get("lowercase")
        own["strip_accents"] = normalizer.get("strip_accents")
        own["tokenize_chinese_chars"] = normalizer.get("handle_chinese_chars")
    if any(step.get("type") == "Prepend" for step in normalizer.get("normalizers", ())):
        own["legacy"] = True
    if splitter.get("type") == "ByteLevel":
        own["add_prefix_space"] = splitter.get("add_prefix_space")
    if (processor := root.get("post_processor") or {}).get("type") == "TemplateProcessing":
        own["add_bos_token"] = "SpecialToken" in processor["single"][0]
        own["add_eos_token"] = "SpecialToken" in processor["single"][-1]
    return own


def _content(token: Any) -> str:
    return str(token["content"] if isinstance(token, dict) else token)


def _values(tokens: Any) -> Any:
    return tokens.values() if isinstance(tokens, dict) else tokens


def _read_json(folder: Path | None, name: str) -> dict[str, Any]:
    if folder is None or not (folder / name).is_file():
        return {}
    try:
        return dict(json.loads((folder / name).read_bytes()))
    except (ValueError, TypeError) as error:
        raise ConfigError(
            f"{folder / name} is no JSON object ({error}). Download it again."
        ) from None


def _find_file(name: str, path: Path) -> Path:
    for candidate in (path, path / "tokenizer.json", path / "vocab.txt"):
        if candidate.is_file():
            return candidate
    if path.is_dir() or name.endswith((".txt", ".json")) or name.startswith(("/", ".", "~")):
        raise ConfigError(f"There is no tokenizer.json or vocab.txt at {path}. Check the path.")
    hub = extras.require("huggingface_hub", f"Fetching the tokenizer {name!r}")
    try:
        file = Path(hub.hf_hub_download(name, "tokenizer.json"))
        for other in (*_SETTINGS, _ADDED_TOKENS, _TEMPLATE):
            with contextlib.suppress(hub.errors.EntryNotFoundError):
                hub.hf_hub_download(name, other)
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        raise ConfigError(
            f"{name!r} is no file, and the hub gave no tokenizer.json of that name ({cause}). "
            "Check the name, or give the path of a tokenizer.json."
        ) from error
    return file
