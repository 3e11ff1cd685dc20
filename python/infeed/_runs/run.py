"""Writes a run record. docs/formats.md has the format."""

import datetime
import json
import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError, StorageError
from infeed._runs import record

_Batch = TypeVar("_Batch")


class Run:
    """A small record of a training run, for `infeed report`. Its clock starts when it is made.

    Args:
        path: The file, such as "runs/first/run.jsonl". Give None on all ranks but one.
        chip: Such as "v5e" or "cpu", or what the framework calls it.
        chips: How many the run uses on all hosts. For "cpu", by default their usable cores.
        precision: Of the matrix products, such as "bfloat16".
        name: By default that of the file, or of its folder if the file is "run.jsonl".
        target: The accuracy to reach, from 0 to 1.
        settings: Whatever else is worth keeping, as JSON.
        resumed_at: The step from which this process goes on. Without it the file must be new.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        *,
        chip: str,
        global_batch_size: int,
        precision: str,
        chips: int | None = None,
        hosts: int = 1,
        name: str | None = None,
        target: float | None = None,
        settings: Mapping[str, Any] | None = None,
        resumed_at: int | None = None,
    ) -> None:
        self._path = None if path is None else Path(arguments.path("path", path))
        hosts, cores = arguments.integer("hosts", hosts), int(_native.usable_cores())
        if chips is None and arguments.text("chip", chip).lower() == "cpu":
            chips = hosts * cores
        start = {
            "format": record.FORMAT,
            "version": record.VERSION,
            "name": _name_of(self._path) if name is None else name,
            "date": datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
            "chip": chip,
            "chips": arguments.integer("chips", chips),
            "hosts": hosts,
            "host_cpu": _cpu_model(),
            "host_cores": cores,
            "global_batch_size": arguments.integer("global_batch_size", global_batch_size),
            "precision": str(precision).removeprefix("torch."),
            "target": None if target is None else arguments.real("target", target),
            "step": arguments.integer("resumed_at", resumed_at or 0),
            "settings": dict(settings or {}),
        }
        _check(start)
        if self._path is not None and resumed_at is not None and self._path.exists():
            record.drop_cut_line(self._path)
        self._append(start, "xb" if resumed_at is None else "ab")
        self._start = time.monotonic()
        self._wait_seconds: float | None = None

    def timed(self, batches: Iterable[_Batch]) -> Iterator[_Batch]:
        """Gives the batches of any loader, and counts the wait for them."""
        asked = time.monotonic()
        for batch in batches:
            self._wait_seconds = (self._wait_seconds or 0) + time.monotonic() - asked
            yield batch
            asked = time.monotonic()

    def log(self, step: int, *, accuracy: Any = None, **metrics: Any) -> None:
        """Adds a point, after `step` steps in all. The accuracy is from 0 to 1."""
        # These wait for the device, so they come before the clock is read.
        figures = {name: _number(name, value) for name, value in metrics.items()}
        accuracy = _number("accuracy", accuracy)
        point = {
            "step": arguments.integer("step", step),
            "seconds": round(time.monotonic() - self._start, 4),
            "wait_seconds": self._wait_seconds and round(self._wait_seconds, 4),
            "accuracy": accuracy,
            "metrics": figures,
        }
        _check(point)
        self._append(point, "ab")

    def _append(self, line: dict[str, Any], mode: str) -> None:
        try:
            text = json.dumps(line, allow_nan=False, default=str) + "\n"
        except (TypeError, ValueError) as error:
            raise ConfigError(f"The settings cannot be written as JSON: {error}.") from None
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open(mode) as file:
                file.write(text.encode())
        except OSError as error:
            if isinstance(error, FileExistsError) and self._path.is_file():
                raise ConfigError(
                    f"{self._path} already holds a run. Choose another path, or pass resumed_at "
                    "to go on with it. Of several ranks, all but one give None for the path."
                ) from None
            raise StorageError(f"{self._path} cannot be written: {error.strerror}.") from None


def _check(line: dict[str, Any]) -> None:
    if fault := record.fault_of(line):
        raise ConfigError(f"A run's {fault}.")


def _number(name: str, value: Any) -> float | None:
    """JSON has no NaN."""
    try:
        return float(value) if value is not None and math.isfinite(value) else None
    except (TypeError, ValueError):
        raise arguments.refuse(name, "one number", value) from None


def _name_of(path: Path | None) -> str:
    if path is None:
        return "run"
    return path.parent.name if path.name == "run.jsonl" else path.stem


def _cpu_model() -> str:
    lines = Path("/proc/cpuinfo").read_text(errors="replace").splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, os.uname().machine)
