"""A thread that runs calls in turn, for copies to a device."""

import atexit
import queue
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

_Calls = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
_SECONDS_AT_EXIT = 2
_running: dict[threading.Thread, _Calls] = {}


class Background:
    """Unlike an executor's, its thread cannot hold up Python's exit while storage hangs."""

    def __init__(self) -> None:
        self._calls: _Calls = queue.SimpleQueue()
        thread = threading.Thread(
            target=_serve, args=(self._calls,), name="infeed-transfer", daemon=True
        )
        _running[thread] = self._calls
        thread.start()
        weakref.finalize(self, self._calls.put, None)

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, call))
        return future


def _serve(calls: _Calls) -> None:
    while _run_next(calls):
        pass
    del _running[threading.current_thread()]


def _run_next(calls: _Calls) -> bool:
    """A function of its own, so that nothing of a call outlives it."""
    if (item := calls.get()) is None:
        return False
    future, call = item
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
    return True


@atexit.register
def _finish() -> None:
    """A thread that is inside a framework when Python ends would abort the process."""
    for thread, calls in list(_running.items()):
        calls.put(None)
        thread.join(_SECONDS_AT_EXIT)
