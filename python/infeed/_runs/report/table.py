"""The table as text, Markdown and CSV. What users wrote stays text in each."""

import csv
import dataclasses
import io
import re
import unicodedata

from infeed._runs.report.summary import Report, Summary

HEADINGS = (
    *("run", "hardware", "host CPU", "TFLOPS", "$/hour", "runtime", "target"),
    *("time to target", "cost to target", "accuracy", "input wait"),
)
WORDY_COLUMNS = 3  # The rest are figures, and align to the right.


def printable(text: str) -> str:
    """With control characters, line breaks and stray surrogates spelled out."""
    hidden = ("Cc", "Cs", "Zl", "Zp")
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in hidden else letter for letter in text
    )


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _dollars(amount: float | None) -> str:
    if amount is None:
        return "-"
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.5f}".rstrip("0")


def _share(fraction: float | None, digits: int) -> str:
    return "-" if fraction is None else f"{fraction:.{digits}%}"


def cells(run: Summary) -> list[str]:
    missed = "-" if run.target is None else "not reached"
    return [
        printable(run.name),
        printable(f"{run.chips} x {run.chip}"),
        printable(f"{run.hosts} x {run.host_cores} cores, {run.host_cpu}"),
        "-" if run.tflops is None else f"{run.tflops:,.0f}",
        _dollars(run.dollars_per_hour),
        duration(run.seconds),
        _share(run.target, 1),
        missed if run.seconds_to_target is None else duration(run.seconds_to_target),
        _dollars(run.dollars_to_target),
        _share(run.accuracy, 2),
        _share(run.wait_fraction, 1),
    ]


def remarks(report: Report) -> list[str]:
    warnings = [f"Warning: {warning}" for warning in report.warnings]
    return list(map(printable, warnings + report.notes))


def as_text(report: Report) -> str:
    rows = [list(HEADINGS), *map(cells, report.runs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if index < WORDY_COLUMNS else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    return "\n".join([*lines, "", *remarks(report)]) + "\n"


def as_markdown(report: Report) -> str:
    def literal(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$@#!]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)

    rule = ["---"] * WORDY_COLUMNS + ["--:"] * (len(HEADINGS) - WORDY_COLUMNS)
    heading, *rows = [list(map(literal, row)) for row in (HEADINGS, *map(cells, report.runs))]
    lines = [f"| {' | '.join(row)} |" for row in (heading, rule, *rows)]
    return "\n".join([*lines, "", *(f"- {literal(remark)}" for remark in remarks(report))]) + "\n"


def as_csv(report: Report) -> str:
    """Plain numbers, under the names that --json has."""

    def inert(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = printable(value)
        return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text

    keys = [field.name for field in dataclasses.fields(Summary) if field.name != "curve"]
    writer = csv.writer(file := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow([*keys, "prices"])
    for run in report.runs:
        row = [*(getattr(run, key) for key in keys), " ".join(report.notes)]
        writer.writerow(map(inert, row))
    return file.getvalue()
