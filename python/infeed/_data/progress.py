import time
from types import TracebackType
from typing import Any

_QUIET_SECONDS = 2


class Progress:
    """A bar on stderr, once the work has proved slow and only for someone who watches."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> "Progress":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, done: int, total: int) -> None:
        """Takes bytes and their total, or a count of images and zero."""
        if self._bar is None:
            if time.monotonic() - self._start < _QUIET_SECONDS:
                return
            from tqdm.auto import tqdm

            self._bar = tqdm(
                desc="indexing" if total else "listing",
                total=total or None,
                unit="B" if total else " images",
                unit_scale=True,
                disable=None,
                leave=False,
            )
        self._bar.update(done - self._bar.n)
