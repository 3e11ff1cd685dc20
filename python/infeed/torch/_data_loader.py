import collections
import os
from collections.abc import Iterator
from concurrent import futures
from functools import partial
from typing import Any

import torch

import infeed
from infeed._core.errors import ConfigError, Error
from infeed._core.log import logger
from infeed._device.background import Background
from infeed._loading.queue_loader import QueueLoader
from infeed.torch import _image_folder
from infeed.torch._uploaders import to_tensor

_BATCHES_AHEAD = 3


class DataLoader(torch.utils.data.DataLoader):
    """torch's DataLoader, with its signature, attributes and meanings. It never shards by itself.

    An `ImageFolder`, or a `Subset` of one, whose transforms are all known runs natively, in the
    order that its sampler gives. Anything else runs on torch's workers, and a log line says why.
    """

    _work: _image_folder.Work | None = None
    _loader: QueueLoader | None = None
    _told: str | None = None

    def __init__(self, dataset: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(dataset, infeed.Loader):
            raise ConfigError(
                "An infeed Loader has made and sharded its batches already, and a DataLoader "
                "would batch and shard twice. Iterate over it as it is."
            )
        super().__init__(dataset, *args, **kwargs)

    # Trainers read its signature, to build a loader again with another sampler.
    __init__.__wrapped__ = torch.utils.data.DataLoader.__init__  # type: ignore[attr-defined]

    def __iter__(self) -> Any:
        """It looks at the data set each time, since scripts change transforms between epochs."""
        try:
            folder, subsets = _image_folder.unwrap(self.dataset)
            loader = self._native_loader(folder)
        except ConfigError as reason:
            if self._told != str(reason):
                self._told = str(reason)
                logger.warning("This DataLoader runs on torch's workers, not natively: %s", reason)
            return super().__iter__()
        return _Batches(self, loader, subsets, len(folder))

    def stats(self) -> infeed.Stats | None:
        """None unless it runs natively."""
        return None if self._loader is None else self._loader.stats()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_work": None, "_loader": None}

    def _native_loader(self, folder: Any) -> QueueLoader:
        work = _image_folder.work_of(folder)
        batch_size = getattr(self.batch_sampler, "batch_size", None)
        if batch_size is None:
            raise ConfigError("it has no batch size.")
        if self.collate_fn is not torch.utils.data.default_collate:
            raise ConfigError("it has a collate_fn of its own.")
        if self._loader is None or work != self._work:
            self._work, self._loader = work, work.make_loader(batch_size)
        return self._loader


class _Batches:
    """It draws from the generator as torch's iterator does, so a seed gives the same order."""

    def __init__(
        self, owner: DataLoader, loader: QueueLoader, subsets: list[Any], count: int
    ) -> None:
        self._steps: collections.deque[tuple[int, futures.Future[Any] | None]] = collections.deque()
        self._owner, self._loader, self._subsets = owner, loader, subsets
        self._count, self._pid = count, os.getpid()
        self._sampled: Iterator[Any] = enumerate(owner.batch_sampler)
        self._seed = int(torch.empty((), dtype=torch.int64).random_(generator=owner.generator))
        self._pin_for = (
            torch.cuda.current_device() if owner.pin_memory and torch.cuda.is_available() else None
        )
        self._background = Background() if self._pin_for is not None or owner.timeout > 0 else None
        if owner.num_workers > 0:
            self._sample_ahead()
            if self._steps and self._background is None:
                loader.read_ahead_from(self._steps[0][0])

    def __iter__(self) -> "_Batches":
        return self

    def __len__(self) -> int:
        return len(self._owner)

    def __next__(self) -> list[Any]:
        if self._pid != os.getpid():
            raise Error("This iterator was begun in another process. Call iter() again.")
        self._sample_ahead()
        if not self._steps:
            raise StopIteration
        step, future = self._steps.popleft()
        if future is None:
            return _take(self._loader, step, None)
        try:
            return list(future.result(self._owner.timeout or None))
        except futures.TimeoutError:
            raise RuntimeError(
                f"DataLoader timed out after {self._owner.timeout} seconds"
            ) from None

    def __del__(self) -> None:
        for step, future in self._steps:
            if self._pid == os.getpid() and (future is None or future.cancel()):
                self._loader.forget(step)

    def _sample_ahead(self) -> None:
        while len(self._steps) <= _BATCHES_AHEAD and (item := next(self._sampled, None)):
            batch, records = item
            for indices in self._subsets:
                records = indices[list(records)]
            records = [number + self._count * (number < 0) for number in map(int, records)]
            step = self._loader.push(records, self._seed, batch)
            take = partial(_take, self._loader, step, self._pin_for)
            self._steps.append((step, self._background.submit(take) if self._background else None))


def _take(loader: QueueLoader, step: int, pin_for: int | None) -> list[Any]:
    tensors = list(map(to_tensor, loader.take(step)))
    if pin_for is None:
        return tensors
    with torch.cuda.device(pin_for):
        return [tensor.pin_memory() for tensor in tensors]
