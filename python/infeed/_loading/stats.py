import dataclasses
from typing import Any


@dataclasses.dataclass(frozen=True, repr=False)
class Stats:
    """Who is waiting for whom. It prints as a few lines, with the bottleneck and advice.

    Its rates, fractions and bottleneck cover the last 10 seconds or 200 steps, whichever is longer.
    """

    steps: int
    samples_per_second: float
    wait_fraction: float
    transfer_fraction: float
    bottleneck: str
    """One of "storage", "cpu" and "transfer", or "consumer" when the loader keeps up."""
    advice: str
    threads: int
    records: int
    staged_records: int
    staged_bytes: int
    skipped: list[dict[str, Any]]
    """The `record`, `path` and `cause` of each bad record."""
    _text: str
    truncated: int = 0
    """The records so far whose text or clip was cut to the length of a row."""
    parts: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    """Of a stream, or of each part of a blend: the `rows` that it has given to all ranks since step
    0, and how many `passes` over its data those are."""
    tokens: int = 0
    """In this rank's batches so far, without the padding."""
    tokens_per_second: float = 0
    padding_fraction: float = 0
    cut_tokens: int = 0
    """By `overlong`. What a data set loses when it is packed counts once, and on every rank."""
    skipped_records: int = 0
    """Bad, empty or too long. `skipped` may list only the first of them."""
    rows_without_loss: int = 0
    dropped_rows: int = 0
    """Of all ranks in each pass, by `last="drop"`."""
    clamped_boxes: int = 0
    """That reached a little past their photos. This and the next count each record once."""
    empty_boxes: int = 0
    """That were dropped, since they had no area."""
    excess_boxes: int = 0
    """That were left out of the rows so far, past `max_boxes`."""
    audio_seconds: float = 0
    """Of the first `Audio` field, in this rank's batches so far, without the padding."""
    audio_padding_fraction: float = 0
    overstated_durations: int = 0
    """The records so far whose manifest gives them a longer duration than they have."""

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(
            {"parts": [], "skipped_records": len(values["skipped"]), **values}
        )  # For older pickles.

    def to_dict(self) -> dict[str, Any]:
        """The same fields, for a logger or JSON."""
        values = dataclasses.asdict(self)
        del values["_text"]
        return values

    def __repr__(self) -> str:
        return self._text


def from_native(values: dict[str, Any]) -> Stats:
    keys = ("record", "path", "cause")
    values["skipped"] = [dict(zip(keys, entry, strict=True)) for entry in values["skipped"]]
    values["parts"] = [{"rows": rows, "passes": passes} for rows, passes in values["parts"]]
    return Stats(**values)
