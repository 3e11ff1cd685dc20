import dataclasses
from typing import Literal

Verdict = Literal["ok", "slow", "FAILED", "skipped"]


@dataclasses.dataclass(frozen=True)
class Result:
    """One line of the report."""

    check: str
    verdict: Verdict
    text: str
    figures: dict[str, float] = dataclasses.field(default_factory=dict)
