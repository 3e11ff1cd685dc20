import contextlib
import itertools
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from types import TracebackType
from typing import Any, TypeVar

import numpy as np

from infeed import _native
from infeed._core import arguments, log, structure
from infeed._core.errors import ConfigError
from infeed._data import values
from infeed._data.blend import Data
from infeed._loading import assembly, row_code
from infeed._loading import state as _state
from infeed._loading import stats as _stats
from infeed._loading.binding import Binding
from infeed._loading.preview import Preview
from infeed._loading.steps import Steps
from infeed.transforms._mix import mixes

_Self = TypeVar("_Self")


class Loader:
    """Makes fixed-shape batches of NumPy arrays, ahead of need.

    A batch has the shape of `fields`, and depends on the data, the fields, the seed, the global
    batch size, the lanes and the step, and on nothing else. It stays intact for as long as
    anything refers to it.

    Args:
        data: A data set, a stream or a blend. A shuffled stream is endless, as is a blend.
        batch_size: The rows of this rank. Give this or `global_batch_size`.
        global_batch_size: The rows of all ranks, of which rank `r` gets the `r`-th run.
        last: "drop", "pad" or "short" (one rank only). By default "drop" when shuffled;
            otherwise "pad" if there is a `Valid` field, else "short".
        rank, world_size: By default from the framework or the launcher, when a process takes its
            first batch. `world_size=1` reads everything on this rank.
        lanes: Records are divided once into this many lanes and shuffled within them, so that a
            host meets the same records every epoch. 1 is a plain global shuffle. A stream's lanes
            each read their own runs of its files.
        threads: By default the fewest that keep the loop fed, within this rank's cores.
        stage: The host's memory for staging: "auto", a size such as "40GiB", or False.
        stage_dir: A folder that keeps what is staged, for later jobs. A stream keeps its downloads
            there, if `stage` gives a size for them.
        on_error: "raise", or "skip" to fill a bad record's row like padding.
        mix: A `MixUp`, a `CutMix`, both to choose from for each pair of rows, or timm's `Mixup`.
            The `Label` field then gives float32 `[batch, classes]`.
        stack: Above 1, a step is `[stack, batch, ...]`.
        weights: A number for each record, or "balanced" for equal classes. Records are then drawn
            at random, with replacement, and an epoch has `len(data)` draws.
        repeats: Each record that is drawn fills this many rows of one global batch, differently
            augmented. The epoch keeps its number of steps.
        steps_per_epoch: Where an epoch ends. The next one goes on from there.
        buckets: Groups a data set's rows by their tokens, or with an `Audio` field by their
            seconds, and pads only to the bucket. A number of buckets to choose, a list of lengths,
            or a dict from a length to its global batch size. With `(height, width)` in place of
            each length, it groups photos by their aspect ratio.
    """

    _further_ranks: Sequence[int] = ()
    _has_warned_of_state = False
    _given_mix: Any = None

    def __init__(
        self,
        data: Data,
        fields: Any,
        *,
        batch_size: int | None = None,
        global_batch_size: int | None = None,
        shuffle: bool = False,
        seed: int = 0,
        last: str | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        lanes: int | None = None,
        threads: int | None = None,
        stage: str | int | bool = "auto",
        stage_dir: str | os.PathLike[str] | None = None,
        on_error: str = "raise",
        mix: Any = None,
        stack: int = 1,
        weights: Any = None,
        repeats: int = 1,
        steps_per_epoch: int | None = None,
        buckets: int | Sequence[Any] | Mapping[Any, int] | None = None,
    ) -> None:
        if not isinstance(data, Data):
            wanted = "a data set from infeed.open(), a stream or a blend"
            raise arguments.refuse("Loader's data", wanted, data)
        options = {
            "batch_size": arguments.optional_integer("batch_size", batch_size),
            "global_batch_size": arguments.optional_integer("global_batch_size", global_batch_size),
            "shuffle": arguments.flag("shuffle", shuffle) or weights is not None,
            "seed": arguments.seed(seed),
            "last": None if last is None else arguments.choice("last", last, _native.Last).name,
            "rank": arguments.optional_integer("rank", rank, bits=32),
            "world_size": arguments.optional_integer("world_size", world_size, bits=32),
            "further_ranks": list(self._further_ranks),
            "lanes": arguments.optional_integer("lanes", lanes),
            "threads": arguments.optional_integer("threads", threads, bits=32),
            "stage_bytes": _stage_bytes(stage),
            "stage_dir": None if stage_dir is None else arguments.path("stage_dir", stage_dir),
            "on_error": arguments.choice("on_error", on_error, _native.OnError).name,
            "mix": mixes(mix),
            "stack": arguments.integer("stack", stack),
            "weights": _weights(weights),
            "repeats": arguments.integer("repeats", repeats),
            "steps_per_epoch": arguments.optional_integer("steps_per_epoch", steps_per_epoch),
            "buckets": _buckets(buckets),
        }
        assembly.check_fields(fields)
        self._given_mix = mix
        self._binding = Binding(data, structure.map_leaves(lambda field: field, fields), options)
        try:
            self._binding.current()  # What cannot work is refused here.
        except Exception as error:
            if not row_code.is_users(error):  # That is raised again in the loop, where it belongs.
                raise

    def __len__(self) -> int:
        """The steps of an epoch, the same on every rank. A stream or a blend needs
        `steps_per_epoch` for that, and otherwise it is a `TypeError`."""
        native = self._binding.current()
        try:
            return int(native.size())
        except ConfigError as error:
            raise TypeError(str(error)) from None

    def __bool__(self) -> bool:
        return True

    @property
    def rank(self) -> int:
        return int(self._binding.current().rank())

    @property
    def world_size(self) -> int:
        return int(self._binding.current().world_size())

    @property
    def batch_size(self) -> int:
        return int(self._binding.current().batch_size())

    @property
    def global_batch_size(self) -> int:
        return int(self._binding.current().state(0).global_batch_size)

    @property
    def lanes(self) -> int:
        return int(self._binding.current().lanes())

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the first array of audio, tokens or pixels in each bucket, to compile ahead."""
        return list(map(tuple, self._binding.current().shapes()))

    def __iter__(self) -> Iterator[Any]:
        """The next epoch, which is fixed at its first `next()`.

        One that is left after its first batch, with more to come, was only a peek and changes
        nothing. After an error in the data, `next()` goes on with the following step. Endless
        steps go on from where the last ones stopped.
        """
        self._warn_of_changed_mix()
        return Steps(self._binding, lambda native: native.epoch(), self._next_batch)

    def _warn_of_changed_mix(self) -> None:
        """timm's script switches its Mixup off for the last epochs."""
        if self._given_mix is not None and mixes(self._given_mix) != self._binding.options["mix"]:
            self._given_mix = None
            log.warn(
                "The object that was passed as mix= has changed, but a loader goes on as it was "
                "built. Build a new one with it, and load this one's state_dict() into that."
            )

    def repeat(self, start_step: int | None = None) -> Iterator[Any]:
        """Every step from `start_step` on: by default from a restored state, or else from 0."""
        start = arguments.optional_integer("start_step", start_step)
        return Steps(self._binding, lambda native: native.repeat(start), self._next_batch)

    def _next_batch(self, steps: Any) -> Any:
        """None at the end."""
        arrays = steps.next()
        return None if arrays is None else self._to_batch(arrays)

    def _to_batch(self, arrays: list[Any]) -> Any:
        return structure.fill(self._binding.assembled().shape, arrays)

    def batch(self, step: int) -> Any:
        """The batch of any step, counted across epochs. The loader's position stays as it is."""
        arrays = self._binding.settled().batch(arguments.integer("step", step))
        return self._to_batch(arrays)

    def preview(self, step: int = 0, count: int = 32) -> Preview:
        """The first rows of that batch as the model sees them: images, audio or text."""
        native = self._binding.settled()
        return Preview(
            *native.preview(
                arguments.integer("step", step), arguments.integer("count", count, bits=32)
            )
        )

    def synthetic(self) -> Iterator[Any]:
        """The first batch without end and at no cost, to find how fast the model alone can go."""
        arrays = self._binding.settled().batch(0)
        return (self._to_batch(arrays) for _ in itertools.count())

    def set_epoch(self, epoch: int) -> None:
        """The next `iter()` runs that epoch, or the rest of it if a loaded state is within it."""
        self._binding.current().set_epoch(arguments.integer("epoch", epoch))

    def state_dict(self, step: int | None = None) -> dict[str, Any]:
        """The position after the batches handed over, or before `step` where a wrapper reads ahead.

        It is a little JSON-able dict, the same on all ranks. It never communicates, so that of a
        shuffled stream has only this rank's part. The adapters' `gather_state()` has all of it.
        """
        state = self._state(step)
        if not self._has_warned_of_state and _native.is_partial(state):
            self._has_warned_of_state = True
            log.warn(
                "This state holds only this rank's part of the stream. Save every rank's and load "
                "the list, or save gather_state(). Otherwise a resume reads the rest again."
            )
        return _state.to_dict(state)

    def _state(self, step: int | None = None) -> Any:
        return self._binding.current().state(arguments.optional_integer("step", step))

    def load_state_dict(
        self, state: dict[str, Any] | Sequence[dict[str, Any]], *, missing: str | None = None
    ) -> None:
        """The next `iter()` goes on from `state`, or from a list of all ranks', on any world size.

        What a stream's state lacks is recounted exactly, by reading again. If that would take over
        a minute it is refused, unless `missing` is "recount", or "estimate" to go on at once from
        about the right place.
        """
        if missing not in (None, "recount", "estimate"):
            raise arguments.refuse("missing", "'recount' or 'estimate'", missing)
        self._binding.load(_state.merged(state), _native.Missing[missing or "recount_if_quick"])

    def stats(self) -> _stats.Stats:
        """Who has waited for whom so far, and what to do about it."""
        return _stats.from_native(self._binding.current().stats())

    @contextlib.contextmanager
    def transferring(self) -> Iterator[None]:
        """Counts the block's time as the copy of a batch to its device, for `stats()`."""
        start = time.perf_counter()
        yield
        self._binding.settled().add_transfer_time(time.perf_counter() - start)

    @contextlib.contextmanager
    def trace(self, path: str | os.PathLike[str]) -> Iterator[None]:
        """Writes what each thread did during the block, for Perfetto or chrome://tracing."""
        native = self._binding.settled()
        with open(path, "w", encoding="utf-8") as file:
            native.start_trace()
            try:
                yield
            finally:
                file.write(native.stop_trace())

    def close(self) -> None:
        """Stops the threads and frees the memory. Batches already handed over stay intact."""
        self._binding.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


def _weights(given: Any) -> Any:
    if given is None or (isinstance(given, str) and given == "balanced"):
        return given
    with contextlib.suppress(ValueError, TypeError):
        weights = np.array(values.plain(given) if hasattr(given, "__array__") else given, float)
        if weights.ndim == 1:
            return weights
    raise arguments.refuse("weights", "a number for each record, or 'balanced'", given)


def _buckets(given: Any) -> int | list[tuple[Any, int | None]] | None:
    """A number, or each length or size with its global batch size."""
    if isinstance(given, Mapping):
        rows = [arguments.integer("A bucket's batch size", size) for size in given.values()]
        return list(zip(_bucket_sizes(given), rows, strict=True))
    if isinstance(given, list | tuple | range) or getattr(given, "ndim", 0) > 0:
        return [(size, None) for size in _bucket_sizes(given)]
    return arguments.optional_integer("buckets", given, bits=32)


def _bucket_sizes(given: Any) -> list[Any]:
    sides = [arguments.listed(size) for size in given]
    if all(len(own) == 1 for own in sides):
        return [arguments.real("A bucket's length", own[0]) for own in sides]
    if any(len(own) != 2 for own in sides):
        raise arguments.refuse("buckets", "all lengths, or all (height, width)", given)
    return [tuple(arguments.integer("A bucket's side", n, bits=32) for n in own) for own in sides]


def _stage_bytes(stage: Any) -> int | None:
    if stage is True:
        return None
    if stage is False:
        return 0
    if isinstance(stage, str):
        size: int | None = _native.parse_stage_size(stage)
        return size
    if not hasattr(stage, "__index__"):
        raise arguments.refuse("stage", "'auto', a size such as '40GiB', or False", stage)
    return arguments.integer("stage", stage)
