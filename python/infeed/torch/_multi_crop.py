"""Finds the chains in a transform that makes several views of an image, by tracing a call."""

import contextlib
import inspect
import random
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch
from PIL import Image

from infeed._core import global_random

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, torch.Generator)


class _Traced(Image.Image):
    """Stands for an image that has been through some chains. To look at it is an error."""

    def __init__(self) -> None:
        pass

    def __getattribute__(self, name: str) -> Any:
        if name != "__class__":
            raise TypeError("A traced image has no pixels.")
        return _Traced


class _Trace:
    def __init__(self) -> None:
        self.photo = _Traced()
        # By id. Each view has its own random numbers, so one can be used only once.
        self._unused: dict[int, tuple[_Traced, list[Any]]] = {}

    def take(self, image: _Traced) -> list[Any]:
        return [] if image is self.photo else self._unused.pop(id(image))[1]

    @contextlib.contextmanager
    def recording(self, kind: Any, method: str) -> Iterator[None]:
        real = getattr(kind, method)

        def record(chain: Any, *inputs: Any) -> Any:
            if len(inputs) != 1 or type(inputs[0]) is not _Traced:
                return real(chain, *inputs)
            result = _Traced()
            self._unused[id(result)] = result, [*self.take(inputs[0]), chain]
            return result

        with mock.patch.object(kind, method, record):
            yield


def _held_by(transform: Any) -> list[Any]:
    """Its attributes, and the variables that its code names."""
    function = transform if inspect.isroutine(transform) else type(transform).__call__
    held = [*getattr(getattr(transform, "__self__", transform), "__dict__", {}).values()]
    with contextlib.suppress(TypeError):  # It is not written in Python.
        named = inspect.getclosurevars(function)
        held += [*named.nonlocals.values(), *named.globals.values()]
    return held


def _traced_once(transform: Any) -> list[list[Any]] | None:
    trace = _Trace()
    with contextlib.ExitStack() as stack:
        for module, method in (("transforms", "__call__"), ("transforms.v2", "forward")):
            if (library := sys.modules.get(f"torchvision.{module}")) is not None:
                stack.enter_context(trace.recording(library.Compose, method))
        try:
            views = transform(trace.photo)
            return [trace.take(view) for view in views] if type(views) in (list, tuple) else None
        except Exception:  # It does more than to call its chains.
            return None


def chains_of(transform: Any) -> list[list[Any]] | None:
    """If all that it does is to give a list of what some `Compose`s make of the image."""
    if not callable(transform):
        return None
    held = _held_by(transform)
    if any(isinstance(one, _GENERATORS) for one in held):
        return None
    with torch.random.fork_rng(devices=[]):
        before = torch.get_rng_state()
        (chains, again), has_drawn = global_random.call_aside(
            lambda: (_traced_once(transform), _traced_once(transform))
        )
        has_drawn = has_drawn or not torch.equal(before, torch.get_rng_state())
    has_state = list(map(id, held)) != list(map(id, _held_by(transform)))
    return chains if chains and chains == again and not has_drawn and not has_state else None
