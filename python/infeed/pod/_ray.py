"""Connects to a Ray cluster, or starts one on this machine."""

import contextlib
import functools
import logging
import os
import secrets
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any

from infeed._core import extras
from infeed._core.errors import ConfigError

_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextlib.contextmanager
def connected(address: str | None, local_hosts: int) -> Iterator[Any]:
    """Gives the `ray` module. A connection that the program has made stays as it is."""
    ray = extras.require("ray", "infeed.pod")
    if ray.is_initialized():
        yield ray
        return
    before = signal.getsignal(signal.SIGTERM) or signal.SIG_DFL
    with contextlib.ExitStack() as stack:
        if address is None:
            _start(ray, stack.enter_context(tempfile.TemporaryDirectory()), local_hosts)
        else:
            _connect(ray, address)
        stack.callback(ray.shutdown)
        if threading.current_thread() is threading.main_thread():  # Ray's own handler would abort.
            stack.callback(signal.signal, signal.SIGTERM, before)
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        yield ray


@contextlib.contextmanager
def _changed(settings: MutableMapping[str, Any], changes: dict[str, Any]) -> Iterator[None]:
    before = {name: settings[name] for name in changes if name in settings}
    settings.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del settings[name]
        settings.update(before)


@functools.cache
def _token() -> str:
    """Ray keeps a process's first token for good, so it is the user's if there is one."""
    try:
        path = os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token"
        return Path(path).read_text().strip()
    except OSError:
        return secrets.token_hex()


def _start(ray: Any, home: str, hosts: int) -> None:
    # Without this file, Ray asks three clouds' metadata servers, even with its reports off.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    variables = {
        "HOME": home,
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", os.path.expanduser("~/.local")),
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _token(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, it keeps Ray on loopback.
        "RAY_memory_monitor_refresh_ms": "0",
    }
    constants = vars(ray._private.ray_constants)  # It has read that variable already.
    with _changed(os.environ, variables), _changed(constants, {"ENABLE_RAY_CLUSTER": False}):
        ray.init(
            "local",
            num_cpus=hosts,
            num_gpus=0,
            object_store_memory=256 << 20,
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
            **_QUIET,
        )


def _connect(ray: Any, address: str) -> None:
    """Ray itself would try a wrong address for many minutes."""
    host, _, port = address.rpartition("://")[2].rpartition(":")
    try:
        if port.isdigit():
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, **_QUIET)
    except ray.exceptions.AuthenticationError:
        raise ConfigError(
            f"The Ray cluster at {address} wants its token. "
            "Copy the head's ~/.ray/auth_token here, or set RAY_AUTH_TOKEN."
        ) from None
    except (OSError, ValueError, OverflowError) as error:
        raise ConfigError(
            f"No Ray cluster answers at {address} ({error}). "
            "Give the address that `ray start --head` printed."
        ) from None
