import dataclasses
import linecache
import textwrap
from collections.abc import Iterable


@dataclasses.dataclass(frozen=True)
class Finding:
    """Something that would be slow, wrong or would fail on a TPU."""

    __module__ = "infeed"

    kind: str
    """One of "packing", "memory", "recompile", "fallback", "sync", "eager", "precision" and
    "padding"."""
    where: str
    """Your file and line, as "train.py:41", or "the loader"."""
    message: str
    fix: str

    def __str__(self) -> str:
        file, _, line = self.where.rpartition(":")
        source = linecache.getline(file, int(line)).strip() if line.isdigit() else ""
        told = [textwrap.fill(part, 96) for part in (self.message, f"Fix: {self.fix}")]
        body = "\n".join([f"> {source}", *told] if source else told)
        return f"{self.kind} at {self.where}\n{textwrap.indent(body, '    ')}"


class Findings(list[Finding]):
    """A list, worst first, that also has the estimate of the step's memory."""

    __module__ = "infeed"

    def __init__(self, findings: Iterable[Finding], memory_bytes: int, summary: str) -> None:
        super().__init__(findings)
        self.memory_bytes = memory_bytes
        self._summary = summary

    def __repr__(self) -> str:
        count = {0: "No findings", 1: "1 finding"}.get(len(self), f"{len(self)} findings")
        return f"{count}. {self._summary}"
