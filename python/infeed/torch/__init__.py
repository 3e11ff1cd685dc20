"""PyTorch and PyTorch/XLA. docs/torch.md is the guide."""

from infeed._core import extras

extras.require("torch", "infeed.torch")

from infeed.torch._data_loader import DataLoader
from infeed.torch._loader import Loader
from infeed.torch._spawn import spawn

__all__ = ["DataLoader", "Loader", "spawn"]
