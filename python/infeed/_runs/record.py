"""Reads and checks a run record. docs/formats.md has the format."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from infeed._core.errors import DataError, StorageError

FORMAT, VERSION = "infeed-run", 1
_LONGEST_LINE = 1 << 20


def _between(low: float, high: float, *kinds: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in kinds and low <= value <= high


_TEXT = "text", lambda value: isinstance(value, str)
_COUNT = "a whole number above 0", _between(1, 2**63, int)
_STEP = "a whole number from 0 up", _between(0, 2**63, int)
_SECONDS = "a number of seconds from 0 up", _between(0, 1e12, int, float)
_SHARE = "from 0 to 1", _between(0, 1, int, float)
_START = {
    **dict.fromkeys(("name", "chip", "host_cpu", "precision"), _TEXT),
    **dict.fromkeys(("chips", "hosts", "host_cores", "global_batch_size"), _COUNT),
    "target": _SHARE,
    "step": _STEP,
}
_POINT = {"step": _STEP, "seconds": _SECONDS, "wait_seconds": _SECONDS, "accuracy": _SHARE}
_OPTIONAL = ("target", "wait_seconds", "accuracy")


@dataclasses.dataclass
class Segment:
    """What one process wrote. A run that was resumed has several."""

    start: dict[str, Any]
    points: list[dict[str, Any]]


@dataclasses.dataclass
class Record:
    path: Path
    segments: list[Segment]
    is_cut: bool = False
    """Whether a last line was begun and not ended, as a kill can leave it."""


def fault_of(line: dict[str, Any]) -> str | None:
    for key, (wanted, fits) in (_START if "format" in line else _POINT).items():
        if not fits(line.get(key)) and not (key in _OPTIONAL and line.get(key) is None):
            return f"{key} must be {wanted}, not {repr(line.get(key))[:80]}"
    return None


def read(path: Path) -> Record:
    record = Record(path, [])
    for number, text in enumerate(_lines(path), 1):
        line = _parsed(text)
        if line is None and record.segments and _is_cut(text):
            record.is_cut = True
        elif text.strip() and (fault := _add(record, line)):
            way_out = "Mend or remove that line" if record.segments else "Leave the file out"
            raise DataError(f"{path}, line {number}: {fault}. {way_out}.")
    if not record.segments:
        raise DataError(f"{path} is empty, so it is no run record. Leave the file out.")
    return record


def drop_cut_line(path: Path) -> None:
    """So that more can be appended."""
    if path.stat().st_size == 0:
        return
    is_cut = read(path).is_cut
    *_, last = _lines(path)
    if is_cut:
        os.truncate(path, path.stat().st_size - len(last))
    elif not last.endswith(b"\n"):
        with path.open("ab") as file:
            file.write(b"\n")


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            while line := file.readline(_LONGEST_LINE):
                yield line
    except OSError as error:
        raise StorageError(f"{path} cannot be read: {error.strerror}.") from None


def _is_cut(text: bytes) -> bool:
    return bool(text.strip()) and not text.endswith(b"\n") and len(text) < _LONGEST_LINE


def _parsed(text: bytes) -> dict[str, Any] | None:
    try:
        line = json.loads(text.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return line if isinstance(line, dict) else None


def _add(record: Record, line: dict[str, Any] | None) -> str | None:
    """Gives the reason if it cannot."""
    if line is None:
        return "it is not a JSON object in UTF-8, on one line of at most 1 MiB"
    if "format" in line or not record.segments:
        if line.get("format") != FORMAT:
            return f"a run record starts with a line whose format is {FORMAT!r}"
        if line.get("version") != VERSION:
            return (
                f"it has version {repr(line.get('version'))[:20]}, and this infeed reads version "
                f"{VERSION}; a newer infeed may read it"
            )
    if fault := fault_of(line):
        return fault
    if "format" in line:
        record.segments.append(Segment(line, []))
        return None
    points = record.segments[-1].points
    if points and line["seconds"] < points[-1]["seconds"]:
        return "its seconds are fewer than those of the line before, as if two processes wrote"
    points.append(line)
    return None
