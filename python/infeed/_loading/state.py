"""A loader's state as a dict. docs/formats.md has the format."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError

_INTEGERS = ("step", "records", "global_batch_size", "lanes", "stack")
_KEYS = ("version", *_INTEGERS, "fingerprint", "shuffle", "seed", "last")
_SAMPLING_KEYS = (*_KEYS, "weights", "repeats", "steps_per_epoch")
_KEYS_OF_VERSION = {1: _KEYS, 2: _SAMPLING_KEYS, 3: (*_SAMPLING_KEYS, "parts")}


def to_dict(state: Any) -> dict[str, Any]:
    values = {key: getattr(state, key) for key in _KEYS_OF_VERSION[state.version]}
    if state.version > 1:  # Some checkpoint libraries take neither None nor an empty text.
        values |= {
            "weights": state.weights or "none",
            "steps_per_epoch": state.steps_per_epoch or 0,
        }
    return values | {"last": state.last.name}


def from_dict(saved: Any) -> Any:
    if not isinstance(saved, Mapping):
        raise arguments.refuse("A loader's state", "a dict from state_dict()", saved)
    # A checkpoint library may have made arrays of the numbers.
    values = {key: arguments.listed(saved[key])[0] for key in _KEYS_OF_VERSION[3] if key in saved}
    state = _native.LoaderState()
    version = arguments.integer("The state's version", values.get("version", state.version), 32)
    state.version = version
    if version not in _KEYS_OF_VERSION:
        return state  # To be refused by that alone, since its keys may mean anything.
    if missing := [key for key in _KEYS_OF_VERSION[version] if key not in values]:
        raise ConfigError(
            f"This is no loader's state: it has no {missing[0]!r}. "
            "Pass the dict that state_dict() gave, whole."
        )
    for key in _INTEGERS:
        setattr(state, key, arguments.integer(f"The state's {key}", values[key]))
    state.fingerprint = arguments.text("The state's fingerprint", values["fingerprint"])
    state.shuffle = arguments.flag("The state's shuffle", values["shuffle"])
    state.seed = arguments.seed(values["seed"])
    state.last = arguments.choice("The state's last", values["last"], _native.Last)
    if version > 1:
        state.weights = arguments.text("The state's weights", values["weights"]).replace("none", "")
        state.repeats = arguments.integer("The state's repeats", values["repeats"])
        steps = arguments.integer("The state's steps_per_epoch", values["steps_per_epoch"])
        state.steps_per_epoch = steps or None
    if version > 2:
        state.parts = arguments.text("The state's parts", values["parts"])
    return state


def merged(saved: Any) -> Any:
    """The native state of one dict, or of a list of the ranks'."""
    states = saved if isinstance(saved, list | tuple) else [saved]
    return _native.merge_states(list(map(from_dict, states)))


def commits_in(state: Any) -> list[dict[str, str]]:
    """For each part of a native state. A damaged one is refused when it is loaded."""
    with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
        return [dict(part.get("commits", {})) for part in json.loads(state.parts)["parts"]]
    return []


def records_per_pass(state: Any) -> int:
    """Of a data set, or of a stream in file order. That is zero until its end has been met."""
    if not state.parts:
        return int(state.records)
    return int(json.loads(state.parts)["parts"][0].get("rows_per_pass", 0))
