"""The sources and options that `open` and `stream` both take."""

import os
from collections.abc import Callable
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import ConfigError

_Checks = dict[str, Callable[[str, Any], Any]]
_CSV_OPTIONS: _Checks = {
    "delimiter": arguments.character,
    "header": arguments.flag,
    "names": arguments.columns,
    "skip_rows": arguments.integer,
    "quoting": arguments.flag,
    "decimal": arguments.character,
}
_FILE_OPTIONS: _Checks = {
    "encoding": arguments.text,
    "stage_dir": arguments.path,
    "index_dir": arguments.path,
    "max_record_bytes": arguments.integer,
    "max_expansion": arguments.real,
    "dtype": lambda name, dtype: arguments.dtype(dtype, _native.DType).name,
    "root": arguments.path,
    "classes": arguments.columns,
    "crowds": arguments.flag,
}


def are_paths(source: Any) -> bool:
    listed = source if isinstance(source, list | tuple) else [source]
    return all(isinstance(one, str | bytes | os.PathLike) for one in listed)


def checked(
    function: str, source: Any, options: dict[str, Any]
) -> tuple[list[str], dict[str, Any]]:
    paths = [arguments.path(f"{function}()'s source", path) for path in arguments.listed(source)]
    checks = _CSV_OPTIONS | _FILE_OPTIONS
    refuse_others(options, tuple(checks), "A file")
    return paths, {k: checks[k](k, v) for k, v in options.items() if v is not None}


def refuse_others(options: dict[str, Any], known: tuple[str, ...], subject: str) -> None:
    for name in options:
        if name not in known:
            others = f"Its options are {', '.join(known)}." if known else "Leave it out."
            raise ConfigError(f"{subject} has no option {name!r}. {others}")


def to_native(format: str | None, options: dict[str, Any]) -> Any:
    native = _native.OpenOptions()
    for name, value in options.items():
        value = _native.DType[value] if name == "dtype" else value
        setattr(native.csv if name in _CSV_OPTIONS else native, name, value)
    if format is not None:
        native.set_format(arguments.text("format", format))
    return native
