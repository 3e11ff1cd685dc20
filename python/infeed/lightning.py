"""Lightning. docs/trainers.md is the guide."""

import inspect
from typing import Any

from infeed._core import extras, structure
from infeed._loading import stalls

extras.require("lightning", "infeed.lightning")

import lightning.pytorch
from lightning.pytorch.utilities import rank_zero_warn

import infeed.torch

__all__ = ["Callback", "Loader"]


class Loader(infeed.torch.Loader):
    """What `Trainer.fit` and its kin take. Lightning adds no sampler to it, sets its epoch, and
    keeps its `state_dict()` in each checkpoint."""

    batch_sampler = None

    @property
    def sampler(self) -> "Loader":
        """Where Lightning looks for `set_epoch`."""
        return self

    def state_dict(self, step: int | None = None) -> dict[str, Any]:
        """As any loader's. Lightning's checkpoint, which all ranks make, gets `gather_state`."""
        loop = _checkpointing_loop()
        if loop is None:
            return super().state_dict(step)
        # Of a loader without a length, Lightning has fetched a batch that it has not trained on.
        fetched = len(getattr(loop._data_fetcher, "batches", ()))
        return self.gather_state(max(self._state().step - fetched, 0))


def _checkpointing_loop() -> Any:
    """Lightning has no hook that tells a loader who asks for its state."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == "on_save_checkpoint":
            owner = frame.f_locals.get("self")
            if hasattr(owner, "_data_fetcher"):
                return owner
        frame = frame.f_back
    return None


class Callback(lightning.pytorch.Callback):
    """Logs the share of its time that training waits for batches, as "input_wait", and warns once
    if it starves."""

    def __init__(self) -> None:
        self._watch = stalls.StallWatcher(rank_zero_warn)

    def on_train_batch_end(self, trainer: Any, module: Any, *_: Any) -> None:
        loaders = [
            one
            for one in structure.leaves(trainer.train_dataloader)
            if isinstance(one, infeed.Loader)
        ]
        if loaders:
            module.log(
                stalls.METRIC,
                sum(map(self._watch.wait_fraction, loaders)),
                rank_zero_only=True,
            )
