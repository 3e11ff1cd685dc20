"""Data sets that are Python objects with `__len__` and `__getitem__`."""

import contextlib
import copy
import os
import threading
import uuid
from collections.abc import Mapping
from typing import Any

from infeed._core.errors import DataError


class ObjectRecords:
    _new_names: tuple[dict[Any, str], ...] = ()  # Of each rename, in turn.

    def __init__(self, source: Any, *, parallel: bool, stage: bool) -> None:
        self.location = f"the {type(source).__name__} object"
        self.identity = f"object {uuid.uuid4()}" if stage else ""
        self._source = source
        self._parallel = parallel
        self._locks: dict[int, Any] = {}  # By process: a fork may copy a held lock.
        self.columns = list(self.read(0)) if len(source) else []

    def __len__(self) -> int:
        return len(self._source)

    @property
    def is_parallel(self) -> bool:
        return self._parallel

    def turn(self) -> contextlib.AbstractContextManager[Any]:
        """To hold while reading, since threads would share the object's open files."""
        if self._parallel:
            return contextlib.nullcontext()
        return self._locks.setdefault(os.getpid(), threading.RLock())  # type: ignore[no-any-return]

    def read(self, record: int) -> dict[Any, Any]:
        with self.turn():
            item = self._source[record]
        if not isinstance(item, Mapping):
            item = dict(enumerate(item if isinstance(item, tuple | list) else [item]))
        for names in self._new_names:
            item = {names.get(key, key): value for key, value in item.items()}
        return dict(item)

    def renamed(self, names: dict[Any, str]) -> "ObjectRecords":
        other = copy.copy(self)
        other._locks, other._new_names = self._locks, (*self._new_names, names)
        other.columns = [names.get(key, key) for key in self.columns]
        other.identity = self.identity and f"{self.identity} {names!a}"
        return other

    def pick(self, item: dict[Any, Any], record: int, keys: list[Any]) -> list[Any]:
        if missing := [key for key in keys if key not in item]:
            raise DataError(
                f"{self.location}, record {record}: it has no {missing[0]!r}, unlike the first. "
                "Give all records the same keys."
            )
        return [item[key] for key in keys]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_locks": {}}
