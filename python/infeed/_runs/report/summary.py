"""The figures of each run, and what makes runs unfit to compare."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from infeed._core import chips as _chips
from infeed._runs.record import Record


@dataclasses.dataclass
class Summary:
    """The hardware is that of the run's last segment. Time and cost are of all segments."""

    name: str
    chip: str
    chips: int
    hosts: int
    host_cpu: str
    host_cores: int
    global_batch_size: int
    precision: str
    tflops: float | None
    dollars_per_hour: float | None
    target: float | None
    seconds: float = 0
    seconds_to_target: float | None = None
    dollars_to_target: float | None = None
    accuracy: float | None = None
    wait_fraction: float | None = None
    samples_per_second: float | None = None
    curve: list[tuple[float, float]] = dataclasses.field(default_factory=list)
    """Seconds and accuracy."""


@dataclasses.dataclass
class Report:
    runs: list[Summary]
    warnings: list[str]
    notes: list[str]


def chip_name(given: str) -> str:
    chip = _chips.find(given)
    return given if chip is None else chip.name


def compare(records: list[Record], target: float | None, prices: Mapping[str, float]) -> Report:
    """`prices` are dollars an hour for one chip, in place of the table's."""
    listed = {chip.name: chip.dollars_per_hour for chip in _chips.known()}
    runs = [_summarize(record, target, listed | dict(prices)) for record in records]
    names = [run.name for run in runs]
    for run, record in zip(runs, records, strict=True):
        if names.count(run.name) > 1:
            run.name += f" ({record.path})"
    warnings = [*_differences(runs)]
    for run, record in zip(runs, records, strict=True):
        warnings += _doubts(run, record)
    notes = [f"{name} is priced at ${price:g} an hour, as given." for name, price in prices.items()]
    if any(run.dollars_per_hour is not None and run.chip not in prices for run in runs):
        notes.append(_chips.price_source())
    return Report(runs, warnings, notes)


def _hourly(start: dict[str, Any], prices: Mapping[str, float | None]) -> float | None:
    price = prices.get(chip_name(start["chip"]))
    return None if price is None else price * int(start["chips"])


def _summarize(record: Record, target: float | None, prices: Mapping[str, float | None]) -> Summary:
    last = record.segments[-1].start
    chip = _chips.find(last["chip"])
    kept = ("name", "chips", "hosts", "host_cpu", "host_cores", "global_batch_size", "precision")
    run = Summary(
        **{key: last[key] for key in kept},
        chip=chip_name(last["chip"]),
        tflops=chip.tflops * last["chips"] if chip and chip.tflops else None,
        dollars_per_hour=_hourly(last, prices),
        target=last.get("target") if target is None else target,
    )
    dollars: float | None = 0
    samples, waited, watched = 0, 0.0, 0.0
    for segment in filter(lambda segment: segment.points, record.segments):
        hourly, end = _hourly(segment.start, prices), segment.points[-1]
        for point in segment.points:
            if point.get("accuracy") is None:
                continue
            run.accuracy = point["accuracy"]
            run.curve.append((run.seconds + point["seconds"], point["accuracy"]))
            reached = run.target is not None and point["accuracy"] >= run.target
            if reached and run.seconds_to_target is None:
                run.seconds_to_target = run.seconds + point["seconds"]
                run.dollars_to_target = _spent(dollars, hourly, point["seconds"])
        run.seconds += end["seconds"]
        dollars = _spent(dollars, hourly, end["seconds"])
        samples += max(0, end["step"] - segment.start["step"]) * segment.start["global_batch_size"]
        if end.get("wait_seconds") is not None:
            waited, watched = waited + end["wait_seconds"], watched + end["seconds"]
    run.wait_fraction = min(1, waited / watched) if watched else None
    run.samples_per_second = samples / run.seconds if run.seconds > 1e-6 and samples else None
    return run


def _spent(before: float | None, hourly: float | None, seconds: float) -> float | None:
    return None if before is None or hourly is None else before + hourly * seconds / 3600


def _differences(runs: list[Summary]) -> Iterator[str]:
    for key, title, effect in (
        ("global_batch_size", "global batch", "which changes the steps to an accuracy"),
        ("precision", "precision", "which changes both speed and accuracy"),
        ("host_cores", "host cores", "which changes how fast input comes"),
        ("target", "target", "so pass --target"),
    ):
        values = dict.fromkeys(getattr(run, key) for run in runs)
        if len(values) > 1:
            yield f"The runs differ in {title} ({', '.join(map(str, values))}), {effect}."


def _doubts(run: Summary, record: Record) -> Iterator[str]:
    if record.is_cut:
        yield f"{record.path} ends in the middle of a line, which is left out."
    if run.dollars_per_hour is None:
        yield f"{run.name} has no price for its chip. Pass --price '{run.chip}=DOLLARS'."
    keys = ("chip", "chips", "global_batch_size", "precision")
    if len({tuple(segment.start[key] for key in keys) for segment in record.segments}) > 1:
        yield f"{run.name} was resumed on other hardware or settings. The table has the last."
