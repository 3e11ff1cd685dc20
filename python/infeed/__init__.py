"""An input pipeline that keeps TPUs and GPUs fed."""

import importlib as _importlib
from types import ModuleType as _ModuleType

from infeed import _native, _released_names, audio, transforms
from infeed._check.batch_size import find_batch_size
from infeed._check.findings import Finding, Findings
from infeed._check.steps import check
from infeed._core.errors import ConfigError, DataError, Error, StorageError
from infeed._data.blend import Blend, blend
from infeed._data.concat import concat
from infeed._data.dataset import Dataset
from infeed._data.open import open as open
from infeed._data.stream import Stream, stream
from infeed._fields import Apply, Array, DatasetIndex, Image, Index, Label, Mask, Valid
from infeed._fields.audio import Audio
from infeed._fields.boxes import Boxes, ImageGeometry, boxes_in_original
from infeed._fields.followers import AnswerSpan, Length, PaddingMask, TokenLabels
from infeed._fields.images import Views
from infeed._fields.language import CausalLM, Chat, MaskedLM
from infeed._fields.read_image import read_image
from infeed._fields.text import Text
from infeed._fields.tokenizers import Characters
from infeed._loading.loader import Loader
from infeed._loading.preview import Preview
from infeed._loading.stats import Stats
from infeed._runs.run import Run

_released_names.register()

__version__: str = _native.version()

# Without `open`, so that a star import does not hide the built-in one.
__all__ = [
    "AnswerSpan",
    "Apply",
    "Array",
    "Audio",
    "Blend",
    "Boxes",
    "CausalLM",
    "Characters",
    "Chat",
    "ConfigError",
    "DataError",
    "Dataset",
    "DatasetIndex",
    "Error",
    "Finding",
    "Findings",
    "Image",
    "ImageGeometry",
    "Index",
    "Label",
    "Length",
    "Loader",
    "Mask",
    "MaskedLM",
    "PaddingMask",
    "Preview",
    "Run",
    "Stats",
    "StorageError",
    "Stream",
    "Text",
    "TokenLabels",
    "Valid",
    "Views",
    "audio",
    "blend",
    "boxes_in_original",
    "check",
    "concat",
    "find_batch_size",
    "read_image",
    "stream",
    "transforms",
]


def __getattr__(name: str) -> _ModuleType:
    """Imports a framework's adapter, or `pod`, when it is first used."""
    adapters = ("fastai", "jax", "keras", "lightning", "tensorflow", "torch", "transformers")
    if name in (*adapters, "pod"):
        return _importlib.import_module(f"infeed.{name}")
    raise AttributeError(f"module 'infeed' has no attribute {name!r}")
