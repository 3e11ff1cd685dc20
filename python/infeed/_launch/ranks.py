"""Forks ranks from this process, and tells why one has died."""

import contextlib
import ctypes
import dataclasses
import faulthandler
import multiprocessing
import os
import pickle
import signal
import socket
import tempfile
import time
import traceback
from collections.abc import Callable
from typing import IO, Any

from infeed._core.errors import Error
from infeed._launch import exits

_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_TO_END = 3
_PR_SET_PDEATHSIG = 1


@dataclasses.dataclass
class _Rank:
    number: int
    process: Any
    reports: Any
    crash_log: IO[str]
    result: bytes | None = None  # Pickled.
    failure: tuple[float, str] | None = None  # When it raised, and its traceback.
    peak_bytes: int = 0

    def look(self) -> bool:
        """Gives whether it has ended."""
        ended = self.process.exitcode is not None
        with contextlib.suppress(EOFError, OSError):
            while self.reports.poll():
                self.result, self.failure = self.reports.recv()
        self.peak_bytes = max(self.peak_bytes, exits.peak_bytes(self.process.pid))
        return ended

    def has_failed(self) -> bool:
        code = self.process.exitcode
        return self.failure is not None or code not in (None, 0)


def run(call: Callable[[int], Any], count: int) -> list[Any]:
    """Gives what `call(rank)` returns on each. If one fails, it ends the others and raises."""
    context = multiprocessing.get_context("fork")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    diagnosis = exits.ExitDiagnosis()
    ranks: list[_Rank] = []
    with contextlib.ExitStack() as stack:
        stack.callback(_end, ranks)
        for number in range(count):
            reports, report = context.Pipe()
            crash_log = stack.enter_context(tempfile.TemporaryFile("w+"))
            process = context.Process(
                target=_be_rank, args=(call, number, count, port, report, crash_log)
            )
            process.start()
            report.close()
            ranks.append(_Rank(number, process, stack.enter_context(reports), crash_log))
        for rank in ranks:  # Python drops a Ctrl-C during a fork, so none starts before the last.
            rank.reports.send("start")
        while True:
            ended = [rank.look() for rank in ranks]
            if any(rank.has_failed() for rank in ranks):
                raise Error(_explain(ranks, diagnosis))
            if all(ended):
                return [pickle.loads(rank.result) if rank.result else None for rank in ranks]
            time.sleep(_SECONDS_BETWEEN_LOOKS)


def _be_rank(
    call: Callable[[int], Any], number: int, count: int, port: int, report: Any, crash_log: IO[str]
) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # A restarted kernel leaves none.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent gets it too, and ends them.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    faulthandler.disable()  # Or it would not take the signals back from a library that took them.
    faulthandler.enable(crash_log, all_threads=False)
    rank_variables = {
        "RANK": number,
        "LOCAL_RANK": number,
        "WORLD_SIZE": count,
        "LOCAL_WORLD_SIZE": count,
    }
    os.environ.update(
        {key: str(value) for key, value in rank_variables.items()},
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT=str(port),
    )
    try:
        report.recv()
        report.send((pickle.dumps(call(number)), None))
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            report.send((None, (time.monotonic(), traceback.format_exc())))


def _explain(ranks: list[_Rank], diagnosis: exits.ExitDiagnosis) -> str:
    """One death breaks the others' collectives, so it looks for the first."""
    time.sleep(_SECONDS_BETWEEN_LOOKS)
    for rank in ranks:
        rank.look()
    first = min(
        (rank for rank in ranks if rank.has_failed()), key=lambda rank: rank.failure or (0.0, "")
    )
    who, code = f"Rank {first.number} of {len(ranks)}", first.process.exitcode
    if first.failure is not None:
        return f"{who} raised an exception.\n\n{first.failure[1]}"
    first.crash_log.seek(0)
    all_peaks = sum(rank.peak_bytes for rank in ranks)
    return f"{who} {diagnosis.explain(code, first.crash_log.read(), first.peak_bytes, all_peaks)}"


def _end(ranks: list[_Rank]) -> None:
    for rank in ranks:
        rank.process.terminate()
    deadline = time.monotonic() + _SECONDS_TO_END
    for rank in ranks:
        while rank.process.exitcode is None and time.monotonic() < deadline:
            time.sleep(0.01)
        rank.process.kill()
        rank.process.join()
