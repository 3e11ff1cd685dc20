import json
from typing import Any

from fastai.callback.core import Callback

from infeed._core.errors import ConfigError
from infeed._loading import stalls
from infeed.fastai._data import InfeedDL

_KEY = "infeed_state"


def _unwrapped(dl: Any) -> Any:
    inner = vars(dl).get("dl") if hasattr(dl, "__dict__") else None
    return inner if isinstance(inner, InfeedDL) else dl


class InfeedCallback(Callback):
    """Keeps the loader's position with the optimizer's settings, which `Learner.save` stores, and
    takes fastai's own sharding off. It keeps `input_wait` for each epoch, and warns once through
    the learner's logger if training starves."""

    order = 12  # Just after DistributedTrainer.

    def __init__(self) -> None:
        super().__init__()
        self.input_wait: list[float] = []
        self._written: str | None = None
        self._warned = False

    def before_fit(self) -> None:
        self.learn.dls.loaders = list(map(_unwrapped, self.learn.dls.loaders))
        saved = self.opt.hypers[0].get(_KEY) if self.opt is not None and self.n_epoch > 0 else None
        if saved is not None and saved != self._written and len(self.dls.train.dataset):
            try:
                self.dls.train.loader.load_state_dict(json.loads(saved))
            except ConfigError as error:
                raise ConfigError(
                    f"{error}\nTo start afresh, load the learner with with_opt=False."
                ) from None
            self._written = saved

    def before_train(self) -> None:
        self.learn.dl = _unwrapped(self.dl)
        loader = self.dl.loader
        if loader._state().step < self.epoch * len(loader):  # As after start_epoch.
            loader.set_epoch(self.epoch)

    def before_validate(self) -> None:
        self.learn.dl = _unwrapped(self.dl)

    def before_batch(self) -> None:
        if self.training:
            self._written = json.dumps(self.dl.loader.state_dict())
            self.opt.hypers[0][_KEY] = self._written

    def after_train(self) -> None:
        self.input_wait.append(stalls.StallWatcher(self._warn).wait_fraction(self.dl.loader))

    def _warn(self, message: str) -> None:
        if not self._warned:
            self._warned = True
            self.learn.logger([message])
