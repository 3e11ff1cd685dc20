"""What is known of each kind of chip, from src/cli/accelerators.json."""

import dataclasses
import functools
import json
import re
from typing import Any

from infeed import _native


@dataclasses.dataclass(frozen=True)
class Chip:
    name: str
    named: str
    """A pattern for what people and frameworks call it."""
    cores: int = 1
    """That each have a share of its memory, and a batch, of their own."""
    memory_gb: float | None = None
    tflops: float | None = None
    matrix_width: int | None = None
    """Only TPUs have one."""
    dollars_per_hour: float | None = None


@functools.cache
def _table() -> Any:
    return json.loads(_native.accelerator_table())


def known() -> list[Chip]:
    return [Chip(name, **figures) for name, figures in _table()["chips"].items()]


def find(name: str) -> Chip | None:
    return next((chip for chip in known() if re.match(chip.named, name.strip().lower())), None)


def price_source() -> str:
    source = _table()["sources"]["prices"]
    return f"Prices are of {source['date']}: {source['from']}."
