"""Packs the user's code for the hosts, and leaves the data beside it behind."""

import io
import os
import sys
import zipfile
from pathlib import Path

from infeed._core.errors import ConfigError

_SUFFIXES = (".py", ".yaml", ".yml", ".toml", ".json", ".cfg", ".ini", ".gin")
_LARGEST_SETTINGS = 1 << 20
_MOST_BYTES = 64 << 20


def usual_folder() -> str:
    """The script's, or in a notebook the current one."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    is_installed = script is not None and "site-packages" in script
    return (
        os.getcwd() if script is None or is_installed else os.path.dirname(os.path.abspath(script))
    )


def pack(folder: str) -> bytes:
    packed, total = io.BytesIO(), 0
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        waiting = [Path(folder)]
        while waiting:
            with os.scandir(waiting.pop()) as entries:  # A folder of photos is never held whole.
                for entry in entries:
                    if _is_source_folder(entry):
                        waiting.append(Path(entry))
                    elif _is_source(entry):
                        total += max(entry.stat().st_size, 4096)
                        _check_size(total, folder)
                        archive.write(entry, os.path.relpath(entry, folder))
    return packed.getvalue()


def _is_source_folder(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(".") or not entry.is_dir(follow_symlinks=False):
        return False
    is_environment = any(Path(entry, mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
    return not is_environment and os.access(entry, os.R_OK)


def _is_source(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(".") or not entry.name.endswith(_SUFFIXES) or not entry.is_file():
        return False
    if entry.name.endswith(".py"):
        return True
    return (
        entry.stat().st_size <= _LARGEST_SETTINGS and b"private_key" not in Path(entry).read_bytes()
    )


def _check_size(total: int, folder: str) -> None:
    if total > _MOST_BYTES:
        raise ConfigError(
            f"{folder} has over {_MOST_BYTES >> 20} MiB of code and settings to ship. "
            "Pass code= a folder that holds only your program."
        )
