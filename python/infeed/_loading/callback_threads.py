"""The Python threads that run users' code for the native workers, which never take the GIL."""

import atexit
import contextlib
import os
import threading

from infeed import _native

_started_in: int | None = None
atexit.register(_native.close_mailbox)


def start() -> None:
    """Makes sure that this process has one. They add more as they are needed."""
    global _started_in
    if _started_in != os.getpid():
        _add_server()
        _started_in = os.getpid()


def _add_server() -> None:
    threading.Thread(target=_serve, name="infeed-python", daemon=True).start()


def _try_to_add_server() -> None:
    with contextlib.suppress(RuntimeError):  # Python is ending, or has all the threads it may.
        _add_server()


def _serve() -> None:
    while True:
        _native.serve_one(_try_to_add_server)
