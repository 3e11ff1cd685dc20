import argparse
import dataclasses
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path

from infeed._core import chips
from infeed._core.errors import ConfigError, Error, StorageError
from infeed._runs import record as _record
from infeed._runs.report import page, summary, table

_FORMATS: dict[str, Callable[[summary.Report], str]] = {
    "text": table.as_text,
    "markdown": table.as_markdown,
    "csv": table.as_csv,
    "html": page.as_html,
    "json": lambda report: json.dumps(dataclasses.asdict(report)) + "\n",
}
_SUFFIXES = {".md": "markdown", ".csv": "csv", ".html": "html", ".htm": "html", ".json": "json"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="infeed report", description="Compare training runs by time and cost to an accuracy."
    )
    add = parser.add_argument
    add("runs", nargs="+", type=Path, help="run records, or folders with run.jsonl files below")
    add("--target", type=float, help="an accuracy such as 0.759; by default each run's own")
    add(
        "--price",
        action="append",
        default=[],
        metavar="CHIP=DOLLARS",
        help="for an hour of one chip, or of one core under cpu",
    )
    add("-o", "--output", type=Path, help="a file to write; its ending chooses the format")
    add("--format", choices=list(_FORMATS), help="by default text")
    add("--json", dest="format", action="store_const", const="json", help="as --format json")
    return parser


def _files(paths: list[Path]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        found = sorted(path.rglob("run.jsonl")) if path.is_dir() else [path]
        if not found:
            raise StorageError(f"{path} has no run.jsonl below it. Name the records themselves.")
        files |= {file.resolve(): file for file in found}
    return list(files.values())


def _prices(pairs: list[str], records: list[_record.Record]) -> dict[str, float]:
    used = {
        summary.chip_name(segment.start["chip"])
        for record in records
        for segment in record.segments
    }
    prices = {}
    for pair in pairs:
        chip, _, amount = pair.rpartition("=")
        try:
            dollars = float(amount.removeprefix("$"))
        except ValueError:
            dollars = math.nan
        if not chip or not 0 <= dollars < 1e9:
            raise ConfigError(f"--price takes a chip and its dollars, as v5e=1.20, not {pair!r}.")
        if chip not in used and chips.find(chip) is None:
            raise ConfigError(f"--price names {chip!r}, and the runs are on {sorted(used)}.")
        prices[summary.chip_name(chip)] = dollars
    return prices


def _report(flags: argparse.Namespace) -> None:
    if flags.target is not None and not 0 <= flags.target <= 1:
        raise ConfigError(f"--target is from 0 to 1, such as 0.759, not {flags.target:g}.")
    files = _files(flags.runs)
    if flags.output and flags.output.resolve() in map(Path.resolve, files):
        raise ConfigError(f"{flags.output} is one of the records. Choose another --output.")
    records = list(map(_record.read, files))
    report = summary.compare(records, flags.target, _prices(flags.price, records))
    form = flags.format or _SUFFIXES.get(
        flags.output.suffix.lower() if flags.output else "", "text"
    )
    content = _FORMATS[form](report)
    if flags.output is None:
        sys.stdout.buffer.write(content.encode())
    else:
        try:
            # Spreadsheets take a CSV for UTF-8 only by its mark.
            flags.output.write_text(content, "utf-8-sig" if form == "csv" else "utf-8")
        except OSError as error:
            raise StorageError(f"{flags.output} cannot be written: {error.strerror}.") from None
    if flags.output or form == "csv":
        for warning in report.warnings:
            print(f"Warning: {table.printable(warning)}", file=sys.stderr)


def main(arguments: list[str]) -> int:
    try:
        _report(_parser().parse_args(arguments))
    except Error as error:
        print(table.printable(str(error)), file=sys.stderr)
        return 2 if isinstance(error, ConfigError) else 1
    return 0
