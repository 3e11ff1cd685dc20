from typing import Any

import torch

import infeed
from infeed import _native
from infeed._core.errors import ConfigError, Error
from infeed._core.log import logger
from infeed._loading.queue_loader import QueueLoader
from infeed.torch import _image_folder
from infeed.torch._batches import Batches, without_loader_options


class DataLoader(torch.utils.data.DataLoader):
    """torch's DataLoader, with its signature, attributes and meanings. It never shards by itself.

    An `ImageFolder` or timm's `ImageDataset`, and any `Subset` or `ConcatDataset` of those, runs
    natively if all its transforms are known, in the order that its sampler gives. Anything else
    runs on torch's workers, and a log line says why and what to change.
    A batch that infeed cannot make is made by the data set itself.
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
        except Error as error:
            if self._told != (reason := str(without_loader_options(error))):
                self._told = reason
                logger.warning("This DataLoader runs on torch's workers, not natively: %s", reason)
            _native.ImageReader.hold_cache()  # For workers that are not forked.
            return super().__iter__()
        return Batches(self, loader, subsets, len(folder))

    def stats(self) -> infeed.Stats | None:
        """None unless it runs natively."""
        return None if self._loader is None else self._loader.stats()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_work": None, "_loader": None}

    def _native_loader(self, folder: Any) -> QueueLoader:
        work = _image_folder.work_of(folder)
        batch_size = getattr(self.batch_sampler, "batch_size", None)
        if batch_size is None:
            raise ConfigError("it has no batch size. Give it one.")
        if self.collate_fn is not torch.utils.data.default_collate:
            raise ConfigError(
                "it has a collate_fn of its own. Do that in the loop, or for MixUp use an "
                "infeed.Loader with mix=."
            )
        if self._loader is None or work != self._work:
            self._work, self._loader = work, work.make_loader(batch_size)
        return self._loader
