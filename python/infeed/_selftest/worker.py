"""One part of the self-test, in a process of its own. It prints each result as a line of JSON."""

import dataclasses
import faulthandler
import importlib
import json
import logging
import os
import sys
from collections.abc import Iterator

from infeed._selftest import device_checks, scaling
from infeed._selftest.result import Result
from infeed._selftest.workload import Workload


def _results(part: str, workload: Workload) -> Iterator[tuple[str, Result]]:
    if part == "host":
        return (("this host", result) for result in scaling.measure(workload))
    devices = importlib.import_module(f"infeed._selftest.on_{part}").devices()
    return device_checks.run_all(devices, workload)


def main(part: str, workload_json: str) -> None:
    faulthandler.enable()
    logging.getLogger("infeed").setLevel(logging.ERROR)  # A loop that only counts always starves.
    with os.fdopen(os.dup(1), "w", buffering=1) as output:
        os.dup2(2, 1)  # What a framework prints is no result.
        for section, result in _results(part, Workload(**json.loads(workload_json))):
            print(json.dumps([section, dataclasses.asdict(result)]), file=output)


if __name__ == "__main__":
    main(*sys.argv[1:])
