"""Checks that each folder includes or imports only what its row in docs/architecture.md allows."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "python" / "infeed"


def allowed(heading: str, always: set[str]) -> dict[str, set[str]]:
    """From the rows of a table, whose last cell names what a folder may use."""
    text = (ROOT / "docs" / "architecture.md").read_text().partition(f"# {heading}\n")[2]
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", text.partition("\n#")[0], re.MULTILINE)
    layers: dict[str, set[str]] = {}
    for name, uses in rows:
        used = set(re.findall(r"`(\w+)`", uses))
        if later := used - layers.keys():
            raise SystemExit(f"{name} may use {sorted(later)}, which must have rows above it.")
        layers[name] = {name} | always | used
    return layers


def cpp_faults() -> Iterator[str]:
    layers = allowed("The C++ library", {"base", "infeed"})
    for file in [
        *ROOT.glob("src/*/**/*.cc"),
        *ROOT.glob("src/*/**/*.h"),
        *ROOT.glob("include/*/*"),
    ]:
        path = file.relative_to(ROOT)
        used = set(re.findall(r'^#include "(\w+)/', file.read_text(), re.MULTILINE))
        for folder in sorted(used - layers.get(path.parts[1], {"infeed"})):
            yield f"{path} may not include {folder}/"


def imported_parts(file: Path) -> Iterator[str]:
    """Of the package. Its public names count as `__init__`, which is above the private parts."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            above = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, part, *_ = [*f"{above}{alias.name}".split("."), ""]
                if top == "infeed":
                    yield part if part and any(PACKAGE.glob(f"{part}*")) else "__init__"


def python_faults() -> Iterator[str]:
    """Adapters and commands have no row. They may use any part, and no part may use them."""
    layers = allowed("The Python package", {"_core", "_native"})
    for name, may_use in layers.items():
        for file in (PACKAGE / name).rglob("*.py"):
            for part in sorted(set(imported_parts(file)) - may_use):
                yield f"{file.relative_to(ROOT)} may not import {part}"
    folders = {path.parent.name for path in PACKAGE.glob("_*/__init__.py")}
    for name in sorted(folders - layers.keys() - {"_selftest"}):
        yield f"python/infeed/{name} has no row in docs/architecture.md"


def main() -> int:
    faults = [*cpp_faults(), *python_faults()]
    print("\n".join(faults) or "The includes and imports follow the layers.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
