"""Runs locks.cc on a folder of photos."""

import subprocess
from pathlib import Path

import harness

PROGRAM = Path(__file__).resolve().parents[1] / "build/release/benchmarks/lock_benchmark"


def main():
    arguments = harness.parse_arguments(__doc__)
    harness.describe_machine()
    with harness.photo_folder(arguments) as folder:
        subprocess.run([PROGRAM, folder], check=True)


if __name__ == "__main__":
    main()
