"""The Ray actor on each host. It runs the ranks as processes, so it outlives them to tell why."""

import collections
import contextlib
import io
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from pathlib import Path

import infeed
from infeed import _native
from infeed._launch import exits
from infeed._loading import meter
from infeed.pod import _index_server
from infeed.pod._job import Failure, Job, Rendezvous, Report

_MOST_LINES_HELD = 100_000
_LONGEST_LINE = 1 << 16

# Its input closes when the actor ends, however it does. Then the host's folder, which is $0, goes,
# and the rank's process group.
_TETHERED = (
    'exec 3<&0; (read _ <&3; rm -rf -- "$0"; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'
)


class _Rank:
    def __init__(self, number: int, process: subprocess.Popen[bytes], host: "Host") -> None:
        self.number, self.process, self.peak_bytes = number, process, 0
        self.reader = threading.Thread(target=self._read, args=(host,), daemon=True)
        self.reader.start()

    def _read(self, host: "Host") -> None:
        assert self.process.stdout is not None
        with io.TextIOWrapper(self.process.stdout, "utf-8", "replace", newline="\n") as output:
            while line := output.readline(_LONGEST_LINE):
                shown = line.rstrip().rpartition("\r")[2]  # Of a progress bar, its last state.
                host.hold(f"[rank {self.number}] {shown}")

    def end(self) -> None:
        """With its process group. Its tether keeps the group's number from being reused."""
        assert self.process.stdin is not None
        if not self.process.stdin.closed:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.stdin.close()
        self.process.wait()
        self.reader.join(1)


class Host:
    def __init__(self, address: str) -> None:
        self._address = address
        self._scratch = tempfile.TemporaryDirectory(prefix="infeed-pod-")
        self._folder = Path(self._scratch.name)
        self._meter = meter.Reader(self._folder)
        self._diagnosis = exits.ExitDiagnosis()
        self._ranks: list[_Rank] = []
        self._world_size = 0
        self._lines: collections.deque[str] = collections.deque()
        self._dropped_lines = 0

    def version(self) -> str:
        return infeed.__version__

    def convene(self) -> Rendezvous:
        """On the first host."""
        with contextlib.ExitStack() as stack:
            probes = [stack.enter_context(socket.create_server((self._address, 0))) for _ in "ab"]
            port, jax_port = (probe.getsockname()[1] for probe in probes)
            index_url = _index_server.start(self._address, self._folder / "index")
        return Rendezvous(self._address, port, jax_port, index_url)

    def start(self, job: Job, rendezvous: Rendezvous, rank_variables: dict[str, int]) -> None:
        (self._folder / "call").write_bytes(job.call)
        folder = job.folder or self._folder / "code"
        if job.code is not None:
            os.mkdir(folder)
            zipfile.ZipFile(io.BytesIO(job.code)).extractall(folder)
        self._world_size = rank_variables["GROUP_WORLD_SIZE"] * job.ranks_per_host
        command = [sys.executable, "-u", "-m", "infeed.pod._rank", self._folder, str(job.framework)]
        for local in range(job.ranks_per_host):
            number = rank_variables["GROUP_RANK"] * job.ranks_per_host + local
            process = subprocess.Popen(
                ["sh", "-c", _TETHERED, *map(str, [self._folder, *command])],
                cwd=folder,
                env=self._environment(job, rendezvous, rank_variables, number),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            self._ranks.append(_Rank(number, process, self))

    def _environment(
        self, job: Job, rendezvous: Rendezvous, rank_variables: dict[str, int], rank: int
    ) -> dict[str, str]:
        neighbours = job.ranks_per_host if job.environment is None else self._world_size
        # Ray has given the actor one thread for mathematics.
        inherited = job.environment or {
            k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"
        }
        defaults = {
            "INFEED_INDEX_DIR": rendezvous.index_url,
            "OMP_NUM_THREADS": max(_native.usable_cores() // neighbours, 1),
        }
        own = {
            "RANK": rank,
            "WORLD_SIZE": self._world_size,
            "MASTER_ADDR": rendezvous.address,
            "MASTER_PORT": rendezvous.port,
            "JAX_COORDINATOR_ADDRESS": f"{rendezvous.address}:{rendezvous.jax_port}",
            meter.VARIABLE: self._folder,
        }
        if job.paths:
            shipped = [str(self._folder / "code" / path) for path in job.paths]
            own["PYTHONPATH"] = os.pathsep.join(filter(None, [*shipped, os.getenv("PYTHONPATH")]))
        if job.framework == "torch_xla":  # It starts a process for each chip by itself.
            defaults = {"INFEED_INDEX_DIR": rendezvous.index_url, "PJRT_DEVICE": "TPU"}
            # xla:// meets on the host of its process 0, which need not be the first worker.
            del own["MASTER_ADDR"]
        else:
            own |= {"LOCAL_RANK": rank % neighbours, "LOCAL_WORLD_SIZE": neighbours}
        variables = {**defaults, **inherited, **rank_variables, **own, **job.variables}
        return {name: str(value) for name, value in variables.items()}

    def hold(self, line: str) -> None:
        if len(self._lines) >= _MOST_LINES_HELD:
            with contextlib.suppress(IndexError):
                self._lines.popleft()
                self._dropped_lines += 1
        self._lines.append(line)

    def report(self, seconds: float) -> Report:
        """After that long, or as soon as its ranks have ended or one has failed."""
        deadline = time.monotonic() + seconds
        while True:
            for rank in self._ranks:
                if rank.process.poll() is None:
                    rank.peak_bytes = max(rank.peak_bytes, exits.peak_bytes(rank.process.pid))
            ended = [rank for rank in self._ranks if rank.process.returncode is not None]
            failure = min(filter(None, map(self._failure_of, ended)), default=None)
            if failure or len(ended) == len(self._ranks) or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        for rank in ended:
            rank.end()
        done = not failure and len(ended) == len(self._ranks)
        results = [self._file(rank, "result").read_bytes() for rank in ended] if done else None
        return Report(self._take_lines(), self._meter.read(), failure, results)

    def _take_lines(self) -> list[str]:
        lines = [self._lines.popleft() for _ in range(len(self._lines))]
        if dropped := self._dropped_lines:
            self._dropped_lines -= dropped
            lines.insert(0, f"[{self._address}] {dropped:,} lines came too fast, and are left out.")
        return lines

    def _file(self, rank: _Rank, kind: str) -> Path:
        return self._folder / f"{rank.number}.{kind}"

    def _failure_of(self, rank: _Rank) -> Failure | None:
        who = f"Rank {rank.number} of {self._world_size}, on {self._address},"
        code = rank.process.returncode
        if (raised := self._file(rank, "failure")).exists():
            message = f"{who} raised an exception.\n\n{raised.read_text()}"
            return Failure(2, raised.stat().st_mtime, message, may_restart=False)
        if self._file(rank, "result").exists():  # A crash on the way out undoes nothing.
            return None
        crash = self._file(rank, "crash")
        cause = self._diagnosis.explain(
            code,
            crash.read_text(errors="replace") if crash.exists() else "",
            rank.peak_bytes,
            sum(other.peak_bytes for other in self._ranks),
        )
        may_restart = code < 0 and not self._diagnosis.ran_out_of_memory(code)
        if code == -signal.SIGABRT and crash.exists():  # As JAX and NCCL do when a peer has gone.
            return Failure(2, crash.stat().st_mtime, f"{who} {cause}", may_restart)
        return Failure(1, time.time(), f"{who} {cause}", may_restart)

    def stop(self) -> list[str]:
        """Gives the ranks' last lines."""
        for rank in self._ranks:
            rank.end()
        self._scratch.cleanup()
        return self._take_lines()
