"""Puts the notices of all that a wheel bundles into it, and refuses what is under the GPL."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

# These leave no file of their own in the wheel.
COMPILED_IN = ("cli11", "libhwy", "libstdcxx", "nlohmann_json")


def is_gpl(licence: str) -> bool:
    """GCC's runtime is no such case: its exception lets any program include it."""
    return bool(re.search(r"(?<!L)GPL", licence)) and "GCC-exception" not in licence


def bundled_packages(wheel: Path, toolchain: Path) -> list[dict[str, Any]]:
    packages = [json.loads(path.read_text()) for path in toolchain.glob("conda-meta/*.json")]
    owners = {Path(file).name: package for package in packages for file in package["files"]}
    found = {package["name"]: package for package in packages if package["name"] in COMPILED_IN}
    for library in wheel.glob("infeed.libs/*"):
        name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)  # auditwheel adds a hash.
        if name not in owners:
            raise SystemExit(f"{name} is not from the toolchain, so its licence is unknown.")
        found[owners[name]["name"]] = owners[name]
    return [found[name] for name in sorted(found)]


def add(wheel: Path, toolchain: Path, python_prefix: Path) -> None:
    """To an unpacked wheel."""
    [metadata] = wheel.glob("*.dist-info")
    folder = metadata / "licenses" / "bundled"
    lines = [
        "This wheel holds the following, from conda-forge. Each has its notices in a folder.",
        "",
    ]
    for package in bundled_packages(wheel, toolchain):
        name, licence = package["name"], package["license"]
        if is_gpl(licence):
            raise SystemExit(f"The wheel would hold {name}, which is under {licence}.")
        unpacked = Path(package["extracted_package_dir"])
        own = "share" if "GCC-exception" in licence else "info"  # Where each keeps its notices.
        shutil.copytree(unpacked / own / "licenses", folder / name)
        lines.append(f"{name} {package['version']}: {licence}")
    [nanobind] = python_prefix.glob("lib/python3.??/site-packages/nanobind-*.dist-info")
    shutil.copytree(nanobind / "licenses", folder / "nanobind")
    robin_map = nanobind.with_name("nanobind") / "ext/robin_map/include/tsl/robin_map.h"
    (folder / "nanobind" / "robin_map.txt").write_text(robin_map.read_text().partition("*/")[0])
    lines += ["", "From PyPI, it holds nanobind (BSD-3-Clause), with its robin_map (MIT)."]
    (folder / "README.txt").write_text("\n".join(lines) + "\n")
