"""The command: it runs each part under a time limit, and writes the report."""

import argparse
import contextlib
import dataclasses
import importlib.util
import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from infeed._selftest.result import Result
from infeed._selftest.workload import Workload

_FRAMEWORKS = ("torch", "jax")
_LINES_OF_A_FAILURE = 12

Sections = dict[str, list[Result]]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="infeed selftest", description="Checks and times infeed on this machine's devices."
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=("host", *_FRAMEWORKS), help="run just these parts")
    add("--quick", action="store_true", help="use small images, whose figures mean little")
    add("--seconds", type=float, default=280, help="the time limit of the whole run")
    add("-o", "--output", type=Path, help="also write the report to this file")
    add("--json", action="store_true", help="give the report as JSON")
    return parser


def _machine() -> dict[str, Any]:
    doctor = [sys.executable, "-m", "infeed", "doctor", "--json"]
    found = json.loads(subprocess.run(doctor, capture_output=True, check=False).stdout)
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    cpu = next(models, platform.machine())
    return {**found, "cpu": cpu, "system": platform.platform(), "python": platform.python_version()}


def _run_part(part: str, workload: Workload, seconds: float, sections: Sections) -> None:
    """In a process of its own, since a TPU serves one at a time, and a device may crash or hang."""
    arguments = "-m", "infeed._selftest.worker", part, json.dumps(dataclasses.asdict(workload))
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=output, stderr=errors, start_new_session=True
        )
        try:
            status = process.wait(seconds)
            failure = f"it ended with the status {status}" if status else ""
        except subprocess.TimeoutExpired:
            failure = f"it did not end within {seconds:.0f} s. Run it alone with --only {part}"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # With the workers of torch's loader.
            process.wait()
        output.seek(0)
        for section, result in map(json.loads, output):
            sections.setdefault(section, []).append(Result(**result))
        if failure:
            errors.seek(0)
            last = errors.read().decode(errors="replace").splitlines()[-_LINES_OF_A_FAILURE:]
            sections[part] = [Result("the remaining checks", "FAILED", "\n".join([failure, *last]))]


def _as_text(machine: dict[str, Any], sections: Sections) -> str:
    accelerators = ", ".join(f"{count} x {name}" for name, count in machine["accelerators"].items())
    lines = [
        f"infeed {machine['version']}, Python {machine['python']}, {machine['system']}",
        f"{machine['cores']} usable CPUs of {machine['cpu']}, {machine['simd']}, "
        f"{machine['memory_bytes'] / 2**30:.0f} GiB",
        f"accelerators: {accelerators or 'none'}",
        "packages: " + ", ".join(map(" ".join, machine["packages"].items())),
        *machine["problems"],
    ]
    for section, results in sections.items():
        lines += ["", section]
        for result in results:
            text = result.text.replace("\n", "\n      ")
            lines.append(f"  {result.verdict:9}{result.check:27}{text}")
    return "\n".join(lines)


def main(arguments: list[str]) -> int:
    flags = _parser().parse_args(arguments)
    deadline = time.monotonic() + flags.seconds
    parts = flags.only or ["host", *filter(importlib.util.find_spec, _FRAMEWORKS)]
    machine = _machine()
    sections: Sections = {}
    with tempfile.TemporaryDirectory(prefix="infeed-selftest-") as folder:
        workload = Workload(folder, 64, 32, 0.1) if flags.quick else Workload(folder)
        workload.write_photos()
        try:
            for done, part in enumerate(parts):
                print(f"Testing {part} ({done + 1} of {len(parts)}).", file=sys.stderr)
                seconds = (deadline - time.monotonic()) / (len(parts) - done)
                _run_part(part, workload, max(seconds, 0), sections)
        except KeyboardInterrupt:
            return 130
    if parts == ["host"] and not flags.only:
        sections["devices"] = [
            Result("all checks", "skipped", "neither torch nor JAX is installed")
        ]

    report = (
        json.dumps({"machine": machine, "results": sections}, default=dataclasses.asdict)
        if flags.json
        else _as_text(machine, sections)
    )
    print(report)
    if flags.output:
        flags.output.write_text(report + "\n")
    return int(any(result.verdict == "FAILED" for own in sections.values() for result in own))
