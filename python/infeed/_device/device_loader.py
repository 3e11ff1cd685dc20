"""What the frameworks' loaders share: copying ahead of need, and knowing which rows were real."""

import abc
import operator
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from infeed._core import arguments, log, structure
from infeed._core.errors import ConfigError
from infeed._data.blend import Blend, Data
from infeed._data.dataset import Dataset
from infeed._device import scaling
from infeed._device.prefetcher import Prefetcher
from infeed._device.uploader import Uploader
from infeed._fields import Image
from infeed._fields.columns import RowNumber
from infeed._loading import assembly as _assembly
from infeed._loading import state as _state
from infeed._loading.loader import Loader
from infeed._loading.steps import Steps

_MOST_GATHERED = 1 << 24  # Of a stream's rows, whose numbers would otherwise fill the memory.


class DeviceLoader(Loader, abc.ABC):
    """Its position and its stats are of the batches handed over, not of those copied ahead."""

    def __init__(
        self,
        data: Data,
        fields: Any,
        *,
        prefetch: int = 2,
        normalize_on_device: bool = False,
        **options: Any,
    ) -> None:
        for name in ("sampler", "batch_sampler"):
            if name in options:
                raise ConfigError(
                    f"A Loader shuffles and shards by itself, so a {name} would shard twice. "
                    "Pass shuffle=True, or keep the sampler and use infeed.torch.DataLoader."
                )
        self._prefetch = arguments.integer("prefetch", prefetch)
        if not 0 <= self._prefetch <= 64:
            raise arguments.refuse("prefetch", "from 0 to 64", prefetch)
        _assembly.check_fields(fields)
        images = [leaf for leaf in structure.leaves(fields) if isinstance(leaf, Image)]
        self._scalings: list[scaling.Scaling | None] = [None] * len(images)
        if arguments.flag("normalize_on_device", normalize_on_device):
            Loader(
                data, tuple(images) or RowNumber(), batch_size=1, world_size=1
            )  # Checks them whole.
            self._scalings = list(map(scaling.scaling_of, images))
            fields = map_images(scaling.without_scaling, fields)
        self._feed: Prefetcher | None = None
        self._seen: list[Any] | None = None
        super().__init__(data, (fields, RowNumber()), **options)

    @abc.abstractmethod
    def _make_uploader(self, images: dict[int, scaling.Scaling | None]) -> Uploader:
        """`images` has the index of each among a step's arrays, and what is left to do to it."""

    @property
    def dataset(self) -> Data:
        return self._binding.data

    def close(self) -> None:
        self._feed = None
        super().close()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_feed": None, "_seen": None}

    def _current_prefetcher(self) -> Prefetcher:
        native = self._binding.settled()
        if self._feed is None or self._feed.native is not native or self._feed.pid != os.getpid():
            assembly = self._binding.assembled()
            uploader = self._make_uploader(
                dict(zip(assembly.image_indices, self._scalings, strict=True))
            )
            self._feed = Prefetcher(native, uploader, assembly.shape[0], self._prefetch)
        return self._feed

    def _to_batch(self, arrays: list[Any]) -> Any:
        prefetcher = self._current_prefetcher()
        return prefetcher.to_batch(prefetcher.uploader.upload(arrays[:-1]))

    def synthetic(self) -> Iterator[Any]:
        prefetcher, batch = self._current_prefetcher(), self.batch(0)
        while True:
            prefetcher.uploader.end_step()
            yield structure.map_leaves(lambda leaf: leaf, batch)

    def __iter__(self) -> Iterator[Any]:
        self._warn_of_changed_mix()
        options = self._binding.options
        ends = isinstance(self.dataset, Dataset) and options["last"] in ("pad", "short")
        evaluates = ends or not (options["shuffle"] or isinstance(self.dataset, Blend))
        return self._steps(lambda native: native.epoch(), [] if evaluates else None)

    def repeat(self, start_step: int | None = None) -> Iterator[Any]:
        start = arguments.optional_integer("start_step", start_step)
        return self._steps(lambda native: native.repeat(start), None)

    def _steps(self, begin: Callable[[Any], Any], seen: list[Any] | None) -> Steps:
        """`seen` gets the records of each step, for `gather`."""

        def begin_and_watch(native: Any) -> Any:
            self._seen = seen
            return begin(native)

        def next_batch(steps: Any) -> Any:
            nonlocal seen
            if seen and len(seen) * seen[0].size > _MOST_GATHERED and not is_data_set:
                self._seen = seen = None
            return self._current_prefetcher().next(steps, seen)

        is_data_set = isinstance(self.dataset, Dataset)
        return Steps(self._binding, begin_and_watch, next_batch)

    def _whole_state(
        self, step: int | None, from_all: Callable[[Any], list[Any]]
    ) -> dict[str, Any]:
        """`from_all` exchanges the ranks' states, unless each of them is whole by its nature."""
        native = self._state(step)
        state = _state.to_dict(native)
        if self.world_size == 1 or not native.parts or native.lanes == 1:
            return state
        return _state.to_dict(_state.merged(from_all(state)))

    def _check_divides(self, shards: int) -> None:
        """That every batch can be cut into as many equal parts."""
        state = self._state(0)
        sizes = {shape[state.stack > 1] for shape in self.shapes}
        for size in sizes:
            check_divides(size * self.global_batch_size // self.batch_size, shards)
        rest, is_unknown = state.records % self.global_batch_size, state.parts or len(sizes) > 1
        if state.last.name == "short" and (rest % shards != 0 or (is_unknown and shards > 1)):
            rows = "may have rows that" if is_unknown else f"has {rest} rows, which"
            raise ConfigError(
                f"The last batch {rows} do not divide over {shards} devices. "
                "Add a Valid() field, or pass last='pad' and use gather()."
            )

    def _rows_of(self, outputs: Any) -> tuple[list[Any], list[Any]]:
        """Each step's outputs as a list, and the records that were in its rows."""
        outputs = list(outputs)
        if not self._seen:
            raise ConfigError(
                "gather() follows an evaluation: an epoch that is unshuffled, or has last='pad'. "
                f"Of a stream it takes up to {_MOST_GATHERED:,} rows."
            )
        if len(outputs) != len(self._seen):
            raise ConfigError(
                f"gather() was given {len(outputs)} outputs, but the last epoch had "
                f"{len(self._seen)} steps. Give it a list with one for each."
            )
        return outputs, self._seen

    def _record_order(self, records: Any, fill: float | None) -> Any:
        """The rows that put the records in order, each once and without padding."""
        numbers, rows = np.unique(records, return_index=True)
        order = np.full(max(_state.records_per_pass(self._state()), numbers[-1] + 1), -1)
        order[numbers[numbers >= 0]] = rows[numbers >= 0]
        if fill is not None:
            return order
        drops_end = self._state(0).last.name == "drop"
        if len(gaps := np.flatnonzero(order[: numbers[-1] + 1 if drops_end else None] < 0)):
            log.warn(
                f"gather() has no output for {len(gaps)} of the records, such as record {gaps[0]}, "
                "which was skipped or not reached. The outputs after it are shifted. "
                "Pass fill=... to keep its place."
            )
        return order[order >= 0]


def map_images(change: Callable[[Image], Image], fields: Any) -> Any:
    return structure.map_leaves(
        lambda leaf: change(leaf) if isinstance(leaf, Image) else leaf, fields
    )


def check_divides(rows: int, shards: int) -> None:
    if rows % shards != 0:
        raise ConfigError(
            f"A batch of {rows} rows does not divide over {shards} devices. "
            f"Use {-(-rows // shards) * shards}."
        )


def check_has_rows(shape: tuple[int, ...], rows: tuple[int, ...]) -> None:
    if tuple(shape[: len(rows)]) != rows:
        raise ConfigError(
            f"gather() was given an output of the shape {tuple(shape)}, for a step of {rows} rows. "
            "Give it a value for each row, such as a loss that is not reduced."
        )


def widths_to_pad(parts: list[Any]) -> list[list[int]]:
    """For each axis of each part, what it lacks of the widest. Buckets make them differ."""
    widest = [max(sides) for sides in zip(*(part.shape[1:] for part in parts), strict=True)]
    return [[0, *map(operator.sub, widest, part.shape[1:])] for part in parts]


def put_in_order(rows: Any, order: Any, fill: float | None) -> Any:
    """Of an array or a tensor. `order` has -1 for a record that had no row."""
    ordered = rows[order]
    if fill is not None:
        try:
            ordered[order < 0] = fill
        except (ValueError, RuntimeError, OverflowError):
            raise arguments.refuse("gather()'s fill", f"a value of {rows.dtype}", fill) from None
    return ordered
