"""Installs packages from conda-forge: `conda_env.py FOLDER SPEC...`. It needs no conda."""

import asyncio
import sys
from pathlib import Path

import rattler


def create(folder: Path, specs: list[str]) -> None:
    """Does nothing if the folder was made from the same specs."""
    version, wanted = folder / ".specs", "\n".join(specs)
    if version.exists() and version.read_text() == wanted:
        return

    async def solve_and_install() -> None:
        machine = rattler.VirtualPackage.detect()
        packages = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
        await rattler.install(packages, target_prefix=folder.absolute(), show_progress=False)

    asyncio.run(solve_and_install())
    version.write_text(wanted)


if __name__ == "__main__":
    create(Path(sys.argv[1]), sys.argv[2:])
