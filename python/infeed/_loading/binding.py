"""Ties a loader to the process and the rank that use it."""

import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from infeed import _native
from infeed._core.errors import Error
from infeed._core.log import logger
from infeed._data import blend
from infeed._data.dataset import Dataset
from infeed._data.stream import Stream
from infeed._loading import callback_threads, meter, rank
from infeed._loading import state as _state
from infeed._loading.assembly import Assembly, PartsAssembly


class _SavedPosition(NamedTuple):
    """How far a native loader has come, in terms that its successor can take up."""

    state: dict[str, Any]
    steps_per_epoch: int  # Zero if there is no such number.
    bookmark: tuple[int, int, int | None]


class Binding:
    """Holds the native loader, and builds it again if the rank turns out to be another.

    A loader is often made before its process knows its rank, or is forked or pickled into the
    ranks. So the rank is asked for afresh until a process takes its first batch.
    """

    def __init__(self, data: blend.Data, fields: Any, options: dict[str, Any]) -> None:
        self.data, self._fields, self.options = data, fields, options
        self._assembly: Assembly | PartsAssembly | None = None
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

    def assembled(self) -> Assembly | PartsAssembly:
        if self._assembly is None:
            data, fields = self.data, self._fields
            self._assembly = (
                Assembly(data, fields) if isinstance(data, Dataset) else PartsAssembly(data, fields)
            )
        return self._assembly

    def load(self, state: Any, missing: Any) -> None:
        """A stream from the Hub goes back to the commit that the state was made at."""
        parts, commits = blend.parts_of(self.data), _state.commits_in(state)
        pinned = [
            part._at(own) if isinstance(part, Stream) else part
            for part, own in zip(parts, commits, strict=False)
        ]
        if len(pinned) != len(parts) or pinned == parts or self._closed:
            self.current().load_state(state, missing)
            return
        other = Binding(blend.with_parts(self.data, pinned), self._fields, self.options)
        other.current().load_state(state, missing)
        logger.info("The Hub has a newer commit, but the job goes on with that of its state.")
        for name in ("data", "_assembly", "_native"):  # `other` closes the old loader.
            self.__dict__[name], other.__dict__[name] = other.__dict__[name], self.__dict__[name]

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

    def copy_at(self, bookmark: tuple[int, int, int | None]) -> "Binding":
        other = object.__new__(type(self))
        other.__dict__.update(self._unbound(bookmark))
        return other

    def _current_position(self, bookmark: Any = None) -> _SavedPosition | None:
        old = self._native
        if old is None:
            return self._place
        bookmark = bookmark or old.bookmark()
        state = old.state(0 if isinstance(self.data, Dataset) else bookmark[0])
        return _SavedPosition(_state.to_dict(state), old.size() if old.has_size() else 0, bookmark)

    def __getstate__(self) -> dict[str, Any]:
        return self._unbound()

    def _unbound(self, bookmark: Any = None) -> dict[str, Any]:
        unbound = {
            "_assembly": None,
            "_native": None,
            "_place": self._current_position(bookmark),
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
        elif name == "buckets":
            is_count = isinstance(value, int)
            native.buckets = value if is_count else [_native_bucket(*one) for one in value]
        elif name == "mix":
            native.mix = [mix._to_native() for mix in value]
        else:
            setattr(native, name, enums[name][value] if name in enums else value)
    return native


def _native_bucket(size: Any, rows: int | None) -> Any:
    if isinstance(size, tuple):
        return _native.ImageBucket(_native.Size(*size), rows)
    return _native.SizeBucket(size, rows)


def _restore(native: Any, saved: _SavedPosition) -> None:
    _, next_step, restored = saved.bookmark
    same_batches = native.state(0).global_batch_size == saved.state["global_batch_size"]
    if restored is not None or (same_batches and saved.state["step"] > 0):
        # It raises if the state no longer fits.
        native.load_state(_state.from_dict(saved.state), _native.Missing.recount)
    if same_batches:
        native.set_bookmark(*saved.bookmark)
    elif saved.steps_per_epoch:
        native.set_epoch(next_step // saved.steps_per_epoch)
