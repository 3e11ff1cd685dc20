"""Under `infeed.pod`, each process leaves its loaders' totals where its host will find them."""

import contextlib
import json
import os
import threading
import time
import weakref
from pathlib import Path
from typing import Any

from infeed import _native
from infeed._core.errors import Error

VARIABLE = "INFEED_METER_DIR"
_SECONDS_BETWEEN_READINGS = 0.5
_watched: dict[int, list[weakref.ref[Any]]] = {}  # By process, since a fork has no thread.


def watch(binding: Any) -> None:
    if (folder := os.environ.get(VARIABLE)) is None:
        return
    if os.getpid() not in _watched:
        _watched[os.getpid()] = []
        threading.Thread(target=_report, args=(folder,), name="infeed-meter", daemon=True).start()
    _watched[os.getpid()].append(weakref.ref(binding))


def _report(folder: str) -> None:
    totals: dict[int, tuple[int, float]] = {}  # A loader's last ones outlive it.
    draft = Path(folder, f"{os.getpid()}.draft")
    while True:
        time.sleep(_SECONDS_BETWEEN_READINGS)
        for number, reference in enumerate(_watched[os.getpid()]):
            if found := _totals_of(reference()):
                totals[number] = found
        rows, waited = (sum(own[part] for own in totals.values()) for part in (0, 1))
        with contextlib.suppress(OSError):
            draft.write_text(json.dumps([time.monotonic(), rows, waited]))
            draft.replace(draft.with_suffix(".meter"))


def _totals_of(binding: Any) -> Any:
    with contextlib.suppress(Error):  # It is closed.
        stalls = binding and _native.stall_stats(binding.settled())
        return stalls and (stalls.rows, stalls.wait_seconds)


class Reader:
    """Turns the totals of a host's processes into rates."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._past: dict[Path, list[list[float]]] = {}

    def read(self) -> tuple[float, float] | None:
        """Rows a second, and the largest share of its time that a process has waited."""
        rates, waits = [], []
        for path in self._folder.glob("*.meter"):
            now = json.loads(path.read_text())
            past = self._past.setdefault(path, [])
            past[:] = [*past[-4:], now]
            seconds, rows, waited = (new - old for new, old in zip(now, past[0], strict=True))
            if seconds > 0:
                rates.append(rows / seconds)
                waits.append(min(max(waited / seconds, 0), 1))
        return (sum(rates), max(waits)) if rates else None
