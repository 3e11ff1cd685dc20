"""TensorFlow's own loops. docs/trainers.md is the guide, and `infeed.keras` is for `fit`."""

import itertools
import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from infeed import _native
from infeed._core import extras, structure
from infeed._device import device_loader
from infeed._loading import stalls

extras.require("tensorflow", "infeed.tensorflow")

import tensorflow as tf
from tensorflow.python.data.ops import map_op

from infeed._core.errors import ConfigError
from infeed._data.blend import Data
from infeed._device.read_ahead import DEPTH, ReadAhead
from infeed._device.scaling import Scaling
from infeed._device.uploader import Uploader

__all__ = ["Loader"]


class Loader(device_loader.DeviceLoader, tf.train.experimental.PythonState):
    """An `infeed.Loader` whose batches are eager tensors. A `tf.train.Checkpoint` keeps its state.

    Args:
        device: Such as "/GPU:0". By default the CPU, where nothing is copied.
        rank, world_size: By default from `TF_CONFIG`, if that is set.
        normalize_on_device: Sends bytes, and makes the floats on the device.
        prefetch: How many steps are copied ahead.
    """

    _read_ahead: ReadAhead | None = None

    def __init__(
        self, data: Data, fields: Any, *, device: str | None = None, **options: Any
    ) -> None:
        self._device = device and _checked_device(device)
        self._watch = stalls.StallWatcher(tf.get_logger().warning)
        if options.get("rank") is None and options.get("world_size") is None:
            options |= _rank_in_cluster()
        super().__init__(data, fields, **options)

    def __iter__(self) -> Iterator[Any]:
        self._take_back()
        if self._feed is not None:
            self._watch.wait_fraction(self)
        return super().__iter__()

    def repeat(self, start_step: int | None = None) -> Iterator[Any]:
        self._take_back()
        return super().repeat(start_step)

    def set_epoch(self, epoch: int) -> None:
        self._take_back()
        super().set_epoch(epoch)

    def load_state_dict(self, state: Any, *, missing: str | None = None) -> None:
        self._take_back()
        super().load_state_dict(state, missing=missing)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__() | {"_read_ahead": None}
        if self._read_ahead is not None:
            state["_binding"] = self._binding.copy_at(self._read_ahead.bookmark())
        return state

    def _state(self, step: int | None = None) -> Any:
        ahead = self._read_ahead
        return super()._state(ahead.step() if step is None and ahead is not None else step)

    def _take_back(self) -> None:
        ahead, self._read_ahead = self._read_ahead, None
        if ahead is not None:
            ahead.take_back()

    def as_dataset(self) -> Any:
        """A `tf.data.Dataset` of this rank's batches. Each pass over it is the next epoch.

        It reads ahead by itself, and the loader's position follows the batches that it hands over.
        """
        state = self._state()
        native = self._binding.current()
        varying = (2 if state.stack > 1 else 1) if state.last.name == "short" else 0
        dtypes = [
            part.dtype for part in structure.leaves(self.batch(state.step if state.parts else 0))
        ]

        def spec_of(index: int) -> Any:
            shapes = _native.tensor_shapes(native, index)
            sides = [own[0] if len(set(own)) == 1 else None for own in zip(*shapes, strict=True)]
            return tf.TensorSpec([None] * varying + sides[varying:], dtypes.pop(0))

        signature = _as_tuples(structure.map_leaves(spec_of, self._binding.assembled().shape[0]))
        options = tf.data.Options()
        options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
        options.autotune.enabled = False  # It would read past the position unseen.
        signature = (tf.TensorSpec([], tf.int64), signature)
        return self._prefetched(signature).with_options(options)

    def _prefetched(self, signature: Any) -> Any:
        numbers, key = itertools.count(1), np.int64(0)
        with tf.device("/CPU:0"):  # Not a variable, which a strategy would mirror.
            handed = tf.lookup.experimental.MutableHashTable(
                tf.int64, tf.int64, 0, checkpoint=False, experimental_is_anonymous=True
            )

        def numbered_batches() -> Iterator[tuple[int, Any]]:
            batches = map(_as_tuples, self)
            ahead = ReadAhead(self._binding.settled(), lambda: int(handed.lookup(key)))
            self._read_ahead = ahead
            try:
                yield from ahead.numbered(batches, numbers)
            except GeneratorExit:
                if self._read_ahead is ahead:
                    self._take_back()
                raise

        def hand_over(number: Any, batch: Any) -> Any:
            handed.insert(key, number)
            return batch

        queue = tf.data.Dataset.from_generator(numbered_batches, output_signature=signature)
        # Dataset.map would hand each call to another thread, which doubles the wait.
        return map_op._MapDataset(queue.prefetch(DEPTH), hand_over, use_inter_op_parallelism=False)

    def distributed(self, strategy: Any) -> Iterator[Any]:
        """The next epoch, each batch divided among this worker's replicas for `strategy.run`."""
        replicas = len(strategy.extended.worker_devices)
        self._check_divides(replicas * self.world_size)
        axis = int(self._binding.options["stack"] > 1)

        def divide(tensor: Any) -> Any:
            parts = tf.split(tensor, replicas, axis)
            return strategy.experimental_distribute_values_from_function(
                lambda context: parts[context.replica_id_in_sync_group % replicas]
            )

        return (structure.map_leaves(divide, batch) for batch in self)

    def write_summary(self, step: int) -> None:
        """Gives "input_wait" to the default summary writer, and warns once if the loop starves."""
        tf.summary.scalar(stalls.METRIC, self._watch.wait_fraction(self), step)

    def gather_state(self, step: int | None = None, *, strategy: Any = None) -> dict[str, Any]:
        """The state of all workers together, the same on each. Every worker must call it, with its
        strategy or within that one's scope."""
        strategy = strategy or tf.distribute.get_strategy()

        def from_all(state: Any) -> list[Any]:
            line = tf.constant(list(f"{json.dumps(state)}\n".encode()), tf.int32)
            own = strategy.experimental_distribute_values_from_function(lambda _: line)
            lines = bytes(strategy.gather(own, 0).numpy().tolist()).splitlines()
            if len(lines) < self.world_size:
                raise ConfigError("gather_state() cannot reach the other workers. Pass strategy=.")
            return list(map(json.loads, lines))

        return self._whole_state(step, from_all)

    def serialize(self) -> str:
        return json.dumps(self.state_dict())

    def deserialize(self, string_value: str) -> None:
        self.load_state_dict(json.loads(string_value))

    def _make_uploader(self, images: dict[int, Scaling | None]) -> Uploader:
        return _Uploader(self._device, images)


class _Uploader(Uploader):
    def __init__(self, device: str | None, images: dict[int, Scaling | None]) -> None:
        self._device, self._images = device, images
        self.copies = device is not None or any(images.values())

    def upload(self, arrays: list[Any]) -> Any:
        tensors = list(map(_to_tensor, arrays))
        if not self.copies:
            return tensors
        with tf.device(self._device or "/CPU:0"):
            tensors = list(map(tf.identity, tensors))
            for index, scaling in self._images.items():
                if scaling is not None:
                    tensors[index] = tf.cast(
                        tf.cast(tensors[index], tf.float32) * scaling.scale + scaling.bias,
                        scaling.dtype,
                    )
        return tensors


def _to_tensor(array: Any) -> Any:
    """Without a copy."""
    if array.dtype.kind == "V":  # bfloat16, which NumPy cannot export.
        with tf.device("/CPU:0"):
            return tf.bitcast(_to_tensor(array.view(np.uint16)), tf.bfloat16)
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def _as_tuples(tree: Any) -> Any:
    """tf.data would take a list for one tensor."""
    if isinstance(tree, dict):
        return {key: _as_tuples(part) for key, part in tree.items()}
    return tuple(map(_as_tuples, tree)) if type(tree) in (list, tuple) else tree


def _checked_device(device: str) -> str:
    """TensorFlow would fall back to the CPU without a word."""
    names = [one.name for one in tf.config.list_logical_devices()]
    wanted = device.upper().removeprefix("/").removeprefix("DEVICE:")
    for name in names:
        if name.upper().endswith((wanted, f"{wanted}:0")):
            return str(name)
    raise ConfigError(
        f"There is no device {device}: TensorFlow finds {names}. "
        "Check the driver, or leave device out."
    )


def _rank_in_cluster() -> dict[str, int]:
    config = json.loads(os.environ.get("TF_CONFIG") or "{}")
    cluster, task = config.get("cluster", {}), config.get("task", {})
    if task.get("type") not in ("chief", "worker"):
        return {}
    chiefs = len(cluster.get("chief", ()))
    return {
        "rank": int(task["index"]) + chiefs * (task["type"] == "worker"),
        "world_size": chiefs + len(cluster.get("worker", ())),
    }
