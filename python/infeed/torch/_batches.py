"""The iterator of a drop-in DataLoader that runs natively."""

import collections
import contextlib
import operator
import os
from collections.abc import Callable, Iterator
from concurrent import futures
from functools import partial
from typing import Any, NamedTuple

import torch

from infeed._core import structure
from infeed._core.errors import ConfigError, Error
from infeed._core.log import logger
from infeed._device.background import Background
from infeed._loading.queue_loader import QueueLoader
from infeed.torch._uploaders import to_tensor

_BATCHES_AHEAD = 3


class _Pending(NamedTuple):
    take: Callable[[], list[Any]]
    number: int = 0
    indices: Any = None  # As the sampler gave them. It has none if the sampler raised.
    step: int | None = None
    future: futures.Future[Any] | None = None


class Batches:
    """It draws from the generator as torch's iterator does, so a seed gives the same order."""

    def __init__(self, owner: Any, loader: QueueLoader, subsets: list[Any], count: int) -> None:
        self._pending: collections.deque[_Pending] = collections.deque()
        self._owner, self._loader, self._subsets = owner, loader, subsets
        self._count, self._pid = count, os.getpid()
        self._has_warned = False
        self._sampled: Iterator[Any] = enumerate(owner.batch_sampler)
        self._seed = int(torch.empty((), dtype=torch.int64).random_(generator=owner.generator))
        self._pin_for = (
            torch.cuda.current_device() if owner.pin_memory and torch.cuda.is_available() else None
        )
        self._background = Background() if self._pin_for is not None or owner.timeout > 0 else None
        if owner.num_workers > 0:
            self._sample_ahead()
            if self._pending and self._pending[0].step is not None and self._background is None:
                loader.read_ahead_from(self._pending[0].step)

    def __iter__(self) -> "Batches":
        return self

    def __len__(self) -> int:
        return len(self._owner)

    def __next__(self) -> Any:
        if self._pid != os.getpid():
            raise Error("This iterator was begun in another process. Call iter() again.")
        self._sample_ahead()
        if not self._pending:
            raise StopIteration
        pending = self._pending.popleft()
        try:
            return pending.take()
        except Error as error:
            if pending.indices is None:
                raise
            return self._make_with_torch(pending, without_loader_options(error))

    def __del__(self) -> None:
        for *_, step, future in self._pending:
            if (
                self._pid == os.getpid()
                and step is not None
                and (future is None or future.cancel())
            ):
                self._loader.forget(step)

    def _sample_ahead(self) -> None:
        while len(self._pending) <= _BATCHES_AHEAD:
            try:
                number, indices = next(self._sampled)
            except StopIteration:
                return
            except Exception as error:  # It belongs after the batches that came before it.
                self._pending.append(_Pending(partial(_raise, error)))
                self._sampled = iter(())
                return
            self._pending.append(self._start(number, list(indices)))

    def _start(self, number: int, indices: list[Any]) -> _Pending:
        try:
            records = indices
            for subset in self._subsets:
                records = subset[records]
            records = [
                record + self._count * (record < 0) for record in map(operator.index, records)
            ]
            step = self._loader.push(records, self._seed, number)
        except (Error, IndexError, TypeError) as error:
            refusal = (
                error
                if isinstance(error, Error)
                else ConfigError(f"Its sampler gave {indices}: {error}")
            )
            return _Pending(partial(_raise, refusal), number, indices)
        take = partial(self._take, self._loader, step, self._pin_for)
        if self._background is None:
            return _Pending(take, number, indices, step)
        future = self._background.submit(take)
        return _Pending(partial(_await, future, self._owner.timeout), number, indices, step, future)

    @staticmethod
    def _take(loader: QueueLoader, step: int, pin_for: int | None) -> list[Any]:
        return _pinned(structure.map_leaves(to_tensor, loader.take(step)), pin_for)

    def _make_with_torch(self, pending: _Pending, refusal: Error) -> Any:
        try:
            with torch.random.fork_rng(devices=[]):  # As in a worker, the loop's own draws stay.
                torch.default_generator.manual_seed(self._seed + pending.number)
                batch = self._owner.collate_fn([self._owner.dataset[i] for i in pending.indices])
        except Exception as error:
            raise _of_both_kinds(refusal, error) from error
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                "This DataLoader makes some batches in Python, which is slow: %s", refusal
            )
        return _pinned(batch, self._pin_for)


def without_loader_options(error: Error) -> Error:
    """A DataLoader takes none of them, so they are no way out here."""
    return type(error)(str(error).replace(', or pass on_error="skip"', ""))


def _of_both_kinds(ours: Error, torchs: Exception) -> Exception:
    """Ours names the record, and a program that was written for torch catches the other kind."""
    with contextlib.suppress(TypeError):
        if not isinstance(ours, type(torchs)):
            both: type[Exception] = type(
                type(ours).__name__, (type(ours), type(torchs)), {"__module__": "infeed"}
            )
            return both(str(ours))
    return ours


def _raise(error: Exception) -> Any:
    raise error


def _await(future: futures.Future[Any], timeout: float) -> list[Any]:
    try:
        return list(future.result(timeout or None))
    except futures.TimeoutError:
        raise RuntimeError(f"DataLoader timed out after {timeout} seconds") from None


def _pinned(tensors: list[Any], device: int | None) -> list[Any]:
    if device is None:
        return tensors
    with torch.cuda.device(device):
        return list(structure.map_leaves(torch.Tensor.pin_memory, tensors))
