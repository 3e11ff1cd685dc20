"""Ties a loader to the process and the rank that use it."""

import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from infeed import _native
from infeed._core.errors import Error
from infeed._core.log import logger
from infeed._data.dataset import Dataset
from infeed._loading import callback_threads, meter, rank
from infeed._loading import state as _state
from infeed._loading.assembly import Assembly


class _SavedPosition(NamedTuple):
    """How far a native loader has come, in terms that its successor can take up."""

    state: dict[str, Any]
    steps_per_epoch: int
    bookmark: tuple[int, int, int | None]


class Binding:
    """Holds the native loader, and builds it again if the rank turns out to be another.

    A loader is often made before its process knows its rank, or is forked or pickled into the
    ranks. So the rank is asked for afresh until a process takes its first batch.
    """

    def __init__(self, data: Dataset, fields: Any, options: dict[str, Any]) -> None:
        self.data, self._fields, self.options = data, fields, options
        self._assembly: Assembly | None = None
        self._native: Any = None
        self._place: _SavedPosition | None = None  # Stands for the native loader in a pickle.
        self._settled_in: int | None = None
        self._closed = False

    def current(self) -> Any:
        if self._settled_in != os.getpid():
            self._follow_rank()
        return self._native

    def settled(self) -> Any:
        """The native loader that this process keeps from now on."""
        if self._closed:
            raise Error("The loader is closed. Build a new one.")
        if self._settled_in != os.getpid():
            found_rank = self._follow_rank()
            if self.assembled().runs_python:
                callback_threads.start()
            self._settled_in = os.getpid()
            meter.watch(self)
            if found_rank.origin:
                found = found_rank.rank, found_rank.world_size, found_rank.origin
                logger.info("This is rank %d of %d, by %s.", *found)
        return self._native

    def close(self) -> None:
        self._closed = True
        if self._native is not None:
            self._native.close()

    def __del__(self, finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # Here the GIL is released for the workers' last calls; in the native destructor it is not.
        if self._assembly is not None and self._assembly.runs_python and not finalizing():
            self.close()

    def assembled(self) -> Assembly:
        if self._assembly is None:
            self._assembly = Assembly(self.data, self._fields)
        return self._assembly

    def _follow_rank(self) -> Any:
        found_rank = rank.settle(self.options["rank"], self.options["world_size"])
        wanted = {"rank": found_rank.rank, "world_size": found_rank.world_size}
        old = self._native
        if old is None or wanted != {"rank": old.rank(), "world_size": old.world_size()}:
            self._native = self._build(self.options | wanted)
        return found_rank

    def _build(self, options: dict[str, Any]) -> Any:
        assembly = self.assembled()
        native = _native.make_loader(assembly.data, assembly.fields, native_options(options))
        if saved := self._current_position():
            _restore(native, saved)
        return native

    def _current_position(self) -> _SavedPosition | None:
        old = self._native
        if old is None:
            return self._place
        return _SavedPosition(_state.to_dict(old.state(0)), old.size(), old.bookmark())

    def __getstate__(self) -> dict[str, Any]:
        unbound = {
            "_assembly": None,
            "_native": None,
            "_place": self._current_position(),
            "_settled_in": None,
        }
        return self.__dict__ | unbound


def native_options(options: dict[str, Any]) -> Any:
    native = _native.LoaderOptions()
    enums = {"last": _native.Last, "on_error": _native.OnError}
    for name, value in options.items():
        if value is None:
            continue
        if name == "weights":
            native.balance() if isinstance(value, str) else native.set_weights(value)
        elif name == "mix":
            native.mix = [mix._to_native() for mix in value]
        else:
            setattr(native, name, enums[name][value] if name in enums else value)
    return native


def _restore(native: Any, saved: _SavedPosition) -> None:
    _, next_step, restored = saved.bookmark
    if restored is not None:
        native.load_state(_state.from_dict(saved.state))  # Raises if it no longer fits.
    if native.state(0).global_batch_size == saved.state["global_batch_size"]:
        native.set_bookmark(*saved.bookmark)
    else:
        native.set_epoch(next_step // saved.steps_per_epoch)
