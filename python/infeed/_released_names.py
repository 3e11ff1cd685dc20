"""Pickles name the private modules that a class was in when they were written."""

import importlib
import sys
import types
from functools import partial
from typing import Any

_MOVED_MODULES = {
    "_binding": "_loading.binding",
    "_dataset": "_data.dataset",
    "_errors": "_core.errors",
    "_loader": "_loading.loader",
    "_objects": "_data.objects",
    "_open": "_data.open",
    "_preview": "_loading.preview",
    "_run": "_runs.run",
    "_scaling": "_device.scaling",
    "_starvation": "_loading.stalls",
    "_stats": "_loading.stats",
    "_text": "_fields.text",
    "_tokenizers": "_fields.tokenizers",
}
_RENAMED = {"_Place": "_SavedPosition", "Watch": "StallWatcher"}


def _find(module: str, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(importlib.import_module(f"infeed.{module}"), _RENAMED.get(name, name))


def register() -> None:
    for old, new in _MOVED_MODULES.items():
        alias = sys.modules[f"infeed.{old}"] = types.ModuleType(f"infeed.{old}")
        vars(alias)["__getattr__"] = partial(_find, new)
