"""fastai. docs/trainers.md is the guide."""

from infeed._core import extras

extras.require("fastai", "infeed.fastai")

from infeed.fastai._callback import InfeedCallback
from infeed.fastai._data import dataloaders

__all__ = ["InfeedCallback", "dataloaders"]
