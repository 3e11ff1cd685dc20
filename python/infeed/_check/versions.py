"""Whether the installed frameworks belong together, by their own metadata. None is imported."""

import importlib.metadata
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

_DRIVERS_OF_TPUS = ("torch-xla", "jax")
_PACKAGES = (
    *("torch", "torchvision", "torch-xla", "torch-tpu", "jax", "jaxlib"),
    *("libtpu", "libtpu-nightly", "jax-cuda12-plugin", "jax-cuda13-plugin", "numpy"),
)
# The extra under which a framework asks for a package, where that is not a plain requirement.
_EXTRAS = {"libtpu": "tpu", "jax-cuda12-plugin": "cuda12", "jax-cuda13-plugin": "cuda13"}


def examine(has_tpu: bool) -> tuple[dict[str, str], list[str]]:
    """The installed versions, and what is wrong with them."""
    versions = {}
    for name in _PACKAGES:
        try:
            versions[name] = str(importlib.metadata.distribution(name).version)
        except importlib.metadata.PackageNotFoundError:
            continue
    if damaged := [name for name, version in versions.items() if not _is_version(version)]:
        return versions, [f"{name} has no readable version. Install it again." for name in damaged]
    problems = [problem for name in versions for problem in _unmet(name, versions)]
    if {"libtpu", "libtpu-nightly"} <= versions.keys():
        problems.append("libtpu and libtpu-nightly share their files. Uninstall both, and add one.")
    if has_tpu and not {"libtpu", "libtpu-nightly"} & versions.keys():
        problems += [
            f"This host has TPUs, and without libtpu {name} runs on the CPU. "
            f"Run `pip install '{name}[tpu]=={versions[name]}'`."
            for name in _DRIVERS_OF_TPUS
            if name in versions
        ]
    return versions, problems


def _is_version(text: str) -> bool:
    try:
        Version(text)
    except InvalidVersion:
        return False
    return True


def _requirements(name: str, version: str) -> Iterator[Requirement]:
    yield from map(Requirement, importlib.metadata.requires(name) or ())
    if name == "torch-xla":  # It is built against one release of torch, but does not say so.
        yield Requirement(f"torch=={Version(version).major}.{Version(version).minor}.*")


def _unmet(name: str, versions: dict[str, str]) -> Iterator[str]:
    for wanted in _requirements(name, versions[name]):
        other = canonicalize_name(wanted.name)
        extra = _EXTRAS.get(other, "") if wanted.marker else ""
        if other not in _PACKAGES or (
            wanted.marker and not wanted.marker.evaluate({"extra": extra})
        ):
            continue
        found = versions.get(other)
        if bool(extra) if found is None else wanted.specifier.contains(found, prereleases=True):
            continue
        pinned = f"{other}{wanted.specifier}"
        yield (
            f"{name} {versions[name]} needs {pinned}, but {found or 'none'} is installed. "
            f"Run `pip install '{pinned}'`, or give {name} an environment of its own."
        )
