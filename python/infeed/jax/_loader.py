import json
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from infeed._core import arguments, structure
from infeed._core.errors import ConfigError, DataError
from infeed._data.blend import Data
from infeed._device import device_loader
from infeed._device.scaling import Scaling
from infeed._device.uploader import Uploader
from infeed.jax import _layout


class Loader(device_loader.DeviceLoader):
    """An `infeed.Loader` whose batches are global `jax.Array`s, already on their devices.

    Each process makes only the rows that its devices hold, and `batch_size` counts those.

    Args:
        sharding: A `NamedSharding`, whose spec is cut to each array's dimensions; a `Mesh`, whose
            first axis shards the rows; a device; or a tree of those like `fields`. By default the
            rows are sharded over all devices. A `stack` is never sharded.
        pmap: Gives `[local devices, ...]` for `jax.pmap` instead, with each part on its device.
        normalize_on_device: Sends bytes, and makes the floats on the devices.
        prefetch: How many steps are copied ahead.
    """

    def __init__(
        self,
        data: Data,
        fields: Any,
        *,
        sharding: Any = None,
        pmap: bool = False,
        **options: Any,
    ) -> None:
        self._pmap = arguments.flag("pmap", pmap)
        if pmap and sharding is not None:
            raise ConfigError("pmap=True has a layout of its own. Leave sharding out.")
        if options.get("rank") is not None or options.get("world_size") is not None:
            raise ConfigError(
                "The sharding decides this process's rows, so rank and world_size would shard "
                "twice. To read everything here, pass sharding=jax.local_devices()[0]."
            )
        self._stacked = options.get("stack", 1) != 1
        if pmap:
            sharding = jax.sharding.Mesh(
                np.array(sorted(jax.devices(), key=lambda device: device.process_index)), ("data",)
            )
        self._shardings = structure.map_leaves(_layout.named, sharding)
        if self._stacked:
            self._shardings = structure.map_leaves(_layout.without_stack, self._shardings)
        self._share = share = _layout.Share(structure.leaves(self._shardings))
        rows = arguments.optional_integer("batch_size", options.get("batch_size"))
        if rows is not None and options.get("global_batch_size") is None:
            device_loader.check_divides(rows, share.shards * len(share.ranks) // share.world_size)
            options |= {"batch_size": None, "global_batch_size": share.global_rows(rows)}
        elif isinstance(options.get("global_batch_size"), int):
            device_loader.check_divides(options["global_batch_size"], share.shards)
        self._further_ranks = share.ranks[1:]
        options |= {"rank": share.ranks[0], "world_size": share.world_size}
        super().__init__(data, fields, **options)
        self._check_divides(share.shards)
        self._leaf_shardings()

    def gather(self, outputs: Any, *, fill: float | None = None) -> Any:
        """The last epoch's outputs as NumPy arrays, in record order and without padding.

        `outputs` has one item for each step: a global array with a value for each row, or a tree
        of such. With `pmap`, they are what that returns. Every process must call it. A record that
        was skipped leaves a gap, which is closed with a warning, or else holds `fill`. That, or 0,
        also pads the rows of short buckets.
        """
        outputs, seen = self._rows_of(outputs)
        records = self._global_records(seen)
        order = self._record_order(np.concatenate([rows.ravel() for rows in records]), fill)

        def join(*parts: Any) -> Any:
            flat = [self._flat_rows(part, rows) for part, rows in zip(parts, records, strict=True)]
            for number, widths in enumerate(device_loader.widths_to_pad(flat)):
                sides = [(0, width) for width in widths]
                flat[number] = (
                    np.pad(flat[number], sides, constant_values=fill or 0)
                    if any(widths)
                    else flat[number]
                )
            return device_loader.put_in_order(np.concatenate(flat), order, fill)

        return jax.tree.map(join, *outputs)

    def gather_state(self, step: int | None = None) -> dict[str, Any]:
        """The state of all ranks together, the same on each. Every process must call it."""
        return self._whole_state(step, _from_all_processes)

    def _global_records(self, seen: list[Any]) -> list[Any]:
        """Other processes know which of their rows were skipped."""
        if self.world_size == 1:
            return seen
        everyones = np.full((len(seen), *seen[0].shape[:-1], self.global_batch_size), -1)
        sizes = [self._share.global_rows(own.shape[-1]) for own in seen]
        for rows, own, size in zip(everyones, seen, sizes, strict=True):
            rows[..., self._share.own_rows(size)] = own
        gathered = multihost_utils.process_allgather(everyones).max(0)
        return [rows[..., :size] for rows, size in zip(gathered, sizes, strict=True)]

    def _flat_rows(self, output: Any, rows: Any) -> Any:
        if self._pmap:
            parts = (
                np.asarray(output)
                if getattr(output, "is_fully_addressable", True)
                else _own_parts(output)
            )
            parts = (
                multihost_utils.process_allgather(parts, tiled=True)
                if self.world_size > 1
                else parts
            )
            device_loader.check_has_rows(
                parts.shape[1:], (*rows.shape[:-1], rows.shape[-1] // len(parts))
            )
            array = np.concatenate(list(parts), axis=rows.ndim - 1)
        elif getattr(output, "is_fully_addressable", True):
            array = np.asarray(output)
        else:
            array = multihost_utils.process_allgather(output, tiled=True)
        device_loader.check_has_rows(array.shape, rows.shape)
        return array.reshape(rows.size, *array.shape[rows.ndim :])

    def _leaf_shardings(self) -> dict[int, Any]:
        leaves = self._binding.assembled().shape[0]
        return dict(
            zip(
                structure.leaves(leaves),
                _layout.for_each_leaf(self._shardings, leaves),
                strict=True,
            )
        )

    def _make_uploader(self, images: dict[int, Scaling | None]) -> Uploader:
        return _Uploader(self._leaf_shardings(), self._share, images, self._stacked, self._pmap)


def _from_all_processes(state: Any) -> list[Any]:
    text = json.dumps(state).encode()
    longest = int(multihost_utils.process_allgather(np.int32(len(text))).max())
    padded = text.ljust(1 << longest.bit_length())  # Each new length is compiled.
    texts = multihost_utils.process_allgather(np.frombuffer(padded, np.uint8))
    return [json.loads(one.tobytes()) for one in texts]


def _own_parts(mapped: Any) -> Any:
    shards = sorted(mapped.addressable_shards, key=lambda shard: shard.index[0].start)
    return np.concatenate([shard.data for shard in shards])


@partial(jax.jit, static_argnames="dtype")
def _scaled(levels: Any, scale: Any, bias: Any, dtype: str) -> Any:
    return (levels * scale + bias).astype(dtype)


class _Uploader(Uploader):
    """JAX holds on to a NumPy array for as long as it copies from it or aliases it."""

    def __init__(
        self,
        shardings: dict[int, Any],
        share: _layout.Share,
        images: dict[int, Scaling | None],
        stacked: bool,
        pmap: bool,
    ) -> None:
        self._shardings, self._share, self._images = shardings, share, images
        self._axis = int(stacked)  # Of the rows.
        self._local = (
            _layout.named(jax.sharding.Mesh(np.array(jax.local_devices()), ("devices",)))
            if pmap
            else None
        )
        self._plans: dict[tuple[int, tuple[int, ...]], Any] = {}

    def upload(self, arrays: list[Any]) -> Any:
        return [self._put(leaf, _narrowed(array)) for leaf, array in enumerate(arrays)]

    def receive(self, uploaded: Any) -> list[Any]:
        """All processes must start their computations in one order, so this is not done ahead."""
        for leaf, scaling in self._images.items():
            if scaling is not None:
                uploaded[leaf] = _scaled(uploaded[leaf], *scaling)
        return list(uploaded)

    def _put(self, leaf: int, array: Any) -> Any:
        axis = self._axis
        if self._local is not None:
            parts = array.reshape(
                *array.shape[:axis], self._local.num_devices, -1, *array.shape[axis + 1 :]
            )
            return jax.device_put(np.moveaxis(parts, axis, 0), self._local)
        if (leaf, array.shape) not in self._plans:
            self._plans[leaf, array.shape] = self._plan(leaf, array.shape)
        shape, sharding, own_index = self._plans[leaf, array.shape]
        return jax.make_array_from_callback(shape, sharding, lambda index: array[own_index(index)])

    def _plan(self, leaf: int, own_shape: tuple[int, ...]) -> Any:
        axis = self._axis
        rows = self._share.global_rows(own_shape[axis])
        shape = (*own_shape[:axis], rows, *own_shape[axis + 1 :])
        sharding = _layout.fitted(self._shardings[leaf], len(shape), bool(axis))
        try:
            sharding.shard_shape(shape)
        except ValueError:
            raise ConfigError(
                f"An array of {shape} does not divide over {sharding.spec} on a mesh of "
                f"{dict(sharding.mesh.shape)}. Give each field a sharding of its own."
            ) from None
        own_rows = self._share.own_rows(rows)

        def own_index(index: tuple[slice, ...]) -> tuple[slice, ...]:
            start, stop, _ = index[axis].indices(rows)
            first = int(np.searchsorted(own_rows, start))
            return (*index[:axis], slice(first, first + stop - start), *index[axis + 1 :])

        return shape, sharding, own_index


def _narrowed(array: Any) -> Any:
    """JAX would cut 64-bit integers to 32 without a word."""
    dtype = jax.dtypes.canonicalize_dtype(array.dtype)
    if dtype == array.dtype:
        return array
    narrow = array.astype(dtype)
    if dtype.kind in "iu" and not np.array_equal(narrow, array):
        raise DataError(
            f"A batch has {array[narrow != array][0]}, which {dtype} cannot hold. "
            "Turn on jax_enable_x64."
        )
    return narrow
