"""Keras 3, on any backend. docs/trainers.md is the guide."""

import functools
import warnings
from typing import Any

from infeed._core import extras, structure
from infeed._loading import stalls

extras.require("keras", "infeed.keras")

import keras

import infeed
from infeed._core.errors import ConfigError
from infeed._data.blend import Data
from infeed._fields.unpacking import TextPart

__all__ = ["Callback", "Dataset"]


class Dataset(keras.utils.PyDataset):
    """What `fit`, `evaluate` and `predict` take. Its arguments are those of `infeed.Loader`.

    `fields` is `(inputs,)`, `(inputs, targets)` or `(inputs, targets, weights)`. Shuffled, it gives
    the loader's steps in turn, whichever Keras asks for, so that they are made ahead. An unshuffled
    stream is read once more, to count its batches.
    """

    def __init__(self, data: Data, fields: Any, **options: Any) -> None:
        super().__init__()
        self.loader = infeed.Loader(data, fields, **options)
        state = self.loader._state(0)
        self._shuffled = state.shuffle or state.version > 1  # Whether its epochs differ.
        self._data = data
        self._next_step = 0
        self._in_epoch = False
        self._first_pass = True

    @functools.cached_property
    def num_batches(self) -> int | None:
        """None if they are endless."""
        state = self.loader._state(0)
        if self.loader._binding.current().has_size():
            return len(self.loader)
        if state.shuffle or isinstance(self._data, infeed.Blend):
            return None
        shape = {"global_batch_size": state.global_batch_size, "stack": state.stack}
        # Only fields of tokens can make other rows than one for each record.
        fields = [
            leaf
            for leaf in structure.leaves(self.loader._binding._fields)
            if isinstance(leaf, TextPart)
        ]
        on_error = self.loader._binding.options["on_error"]
        with infeed.Loader(
            self._data,
            [*fields, infeed.Valid()],
            last=state.last.name,
            world_size=1,
            on_error=on_error,
            **shape,
        ) as counting:
            return sum(1 for _ in counting)

    def __len__(self) -> int:
        return self.num_batches or len(self.loader)

    def __getitem__(self, index: int) -> Any:
        if index < 0 or index >= (self.num_batches or index + 1):
            raise IndexError(f"There is no batch {index}: an epoch has {self.num_batches}.")
        if self._shuffled and self._in_epoch:
            index, self._next_step = self._next_step, self._next_step + 1
        return self.loader.batch(index)

    def on_epoch_begin(self) -> None:
        distribution = keras.distribution.distribution()
        if self.loader.world_size > 1 and getattr(distribution, "auto_shard_dataset", False):
            raise ConfigError(
                "This data set is sharded already, and Keras would shard twice. "
                "Give the distribution auto_shard_dataset=False."
            )
        self._in_epoch = True

    def on_epoch_end(self) -> None:
        if self._first_pass and self._in_epoch and self._next_step < min(self.num_batches or 3, 3):
            self._next_step = 0  # Keras has only peeked, to build the model.
        self._first_pass = self._first_pass and not self._in_epoch
        self._in_epoch = False

    def _seek(self, step: int) -> None:
        self._next_step, self._first_pass = step, False


class Callback(keras.callbacks.Callback):
    """Starts `dataset` where a restored model stopped, adds "input_wait" to each epoch's logs, and
    warns once if training starves.

    The position is the optimizer's count of steps, which Keras keeps in every checkpoint.
    """

    def __init__(self, dataset: Dataset) -> None:
        super().__init__()
        self._dataset = dataset
        self._watch = stalls.StallWatcher(warnings.warn)
        self._starting = False

    def on_train_begin(self, logs: Any = None) -> None:
        self._starting = True  # Another callback may yet restore the model.

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self._starting:
            self._starting = False
            optimizer = getattr(self.model.optimizer, "inner_optimizer", self.model.optimizer)
            steps = int(keras.ops.convert_to_numpy(optimizer.iterations)) * (
                optimizer.gradient_accumulation_steps or 1
            )
            self._dataset._seek(max(steps, epoch * (self.params["steps"] or 0)))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs[stalls.METRIC] = self._watch.wait_fraction(self._dataset.loader)
