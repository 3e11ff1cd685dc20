"""The batches of any loader, whatever holds their arrays."""

import copy
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any

from infeed import _native
from infeed._core import arguments, structure
from infeed._core.errors import ConfigError
from infeed._loading.loader import Loader


def endless(loader: Iterable[Any]) -> Iterator[Any]:
    if isinstance(loader, Loader):
        # Each bucket compiles once, which is no fault. The longest takes the most memory.
        native, longest = loader._binding.current(), len(loader.shapes) - 1
        yield from (
            loader.batch(n) for n in itertools.count() if _native.bucket_of(native, n) == longest
        )
    if not isinstance(loader, Iterable) or isinstance(loader, dict):
        raise arguments.refuse("loader", "a loader, or a list of batches", type(loader))
    while True:
        is_empty = True
        for batch in loader:
            is_empty = False
            yield batch
        if is_empty:
            raise ConfigError("The loader has run out of batches. Give a list, or a new loader.")


def map_columns(function: Callable[[Any], Any], batch: Any) -> Any:
    """A batch of the same types, with `function` of each array and of each list of texts."""

    def mapped(part: Any) -> Any:
        if _is_texts(part) or len(getattr(part, "shape", ())):
            return function(part)
        if isinstance(part, MutableMapping):
            part = copy.copy(part)
            for key, value in list(part.items()):  # A model's output refuses `update`.
                part[key] = map_columns(function, value)
        elif dataclasses.is_dataclass(part):
            part = copy.copy(part)
            for field in dataclasses.fields(part):
                value = map_columns(function, getattr(part, field.name))
                object.__setattr__(part, field.name, value)  # It may be frozen.
        return part

    return structure.map_leaves(
        mapped, batch, is_leaf=lambda part: isinstance(part, MutableMapping) or _is_texts(part)
    )


def arrays_of(batch: Any) -> list[Any]:
    found: list[Any] = []
    map_columns(found.append, batch)
    return [column for column in found if not _is_texts(column)]


def rows_of_a_device(batch: Any, axis: int = 0) -> int | None:
    """None unless all its arrays have as many, which shows that `axis` is the batch's."""
    counts = set()
    for array in arrays_of(batch):
        sharding = getattr(array, "sharding", None)
        shape = array.shape if sharding is None else sharding.shard_shape(array.shape)
        counts.update(shape[axis : axis + 1])
    return int(counts.pop()) if len(counts) == 1 else None


def _is_texts(part: Any) -> bool:
    is_plain = type(part) in (list, tuple) and len(part) > 0
    return is_plain and all(isinstance(item, str | bytes) for item in part)
