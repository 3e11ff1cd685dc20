"""One start of a job on its hosts, as the driver sees it."""

import contextlib
import dataclasses
import re
import time
from typing import Any

import infeed
from infeed._core.errors import ConfigError
from infeed.pod._display import Display
from infeed.pod._host import Host
from infeed.pod._job import Failure, Job
from infeed.pod._nodes import Node

_SECONDS_TO_START = 120
_SECONDS_TO_ANSWER = 15
_MOST_CAUSES = 4
_REPORTS_A_SECOND = 40  # From all hosts together, which bounds the driver's work.


def _summary(failures: list[Failure]) -> Failure:
    """The likeliest cause. Where that is a matter of timing, the other kinds follow it."""
    first, *others = sorted(failures)
    kinds: dict[str, str] = {}
    for failure in [first, *(other for other in others if other.urgency == first.urgency)]:
        last_line = failure.message.strip().rpartition("\n")[2]
        kinds.setdefault(re.sub(r"\d+", "", last_line), failure.message.strip())
    return dataclasses.replace(first, message="\n\n".join(list(kinds.values())[:_MOST_CAUSES]))


class Attempt:
    def __init__(self, ray: Any, group: Any, nodes: list[Node]) -> None:
        self._ray, self._nodes = ray, nodes
        self._display = Display([node.address for node in nodes])
        self._pause = max(0.5, len(nodes) / _REPORTS_A_SECOND)
        self._failures: list[Failure] = []
        self._results: dict[int, list[bytes]] = {}
        self.lost: set[int] = set()
        strategy = ray.util.scheduling_strategies.PlacementGroupSchedulingStrategy
        actor = ray.remote(Host)
        self._hosts = [
            actor.options(
                num_cpus=node.resources["CPU"],
                num_gpus=node.resources.get("GPU", 0),
                resources={"TPU": node.resources["TPU"]} if "TPU" in node.resources else None,
                scheduling_strategy=strategy(group, number),
            ).remote(node.address)
            for number, node in enumerate(nodes)
        ]

    def run(self, job: Job, restarts: int) -> list[bytes] | Failure:
        """Gives the ranks' pickled results. No rank outlives it."""
        try:
            self._start(job, restarts)
            if not self._failures:
                self._watch()
        finally:
            self._stop()
        if self._failures:
            return _summary(self._failures)
        return [result for host in sorted(self._results) for result in self._results[host]]

    def _start(self, job: Job, restarts: int) -> None:
        versions = self._ask([host.version.remote() for host in self._hosts])
        for node, version in zip(self._nodes, versions, strict=True):
            if version not in (None, infeed.__version__):
                raise ConfigError(
                    f"{node.address} has infeed {version}, and this machine {infeed.__version__}. "
                    "Install the same on all."
                )
        if (
            self._failures
            or (rendezvous := self._ask([self._hosts[0].convene.remote()])[0]) is None
        ):
            return
        stored = self._ray.put(job)
        rank_variables = {"GROUP_WORLD_SIZE": len(self._hosts), "INFEED_RESTARTS": restarts}
        self._ask(
            [
                host.start.remote(stored, rendezvous, rank_variables | {"GROUP_RANK": number})
                for number, host in enumerate(self._hosts)
            ]
        )

    def _ask(self, calls: list[Any]) -> list[Any]:
        self._ray.wait(calls, num_returns=len(calls), timeout=_SECONDS_TO_START)
        return [self._answer(number, call) for number, call in enumerate(calls)]

    def _answer(self, number: int, call: Any) -> Any:
        try:
            return self._ray.get(call, timeout=1)
        except self._ray.exceptions.RayError as error:
            if "No module named 'infeed" in str(error):
                address = self._nodes[number].address
                raise ConfigError(f"{address} has no infeed. Install it on every host.") from None
            self._lose(number, str(error))
            return None

    def _lose(self, number: int, cause: str) -> None:
        self.lost.add(number)
        where = f"Host {number} of {len(self._hosts)}, {self._nodes[number].address},"
        if low := re.search(r".*running low on memory.*\n?.*", cause):  # Ray's monitor has struck.
            advice = "Use fewer ranks, a smaller batch or a smaller `stage`."
            message = f"{where} ran out of memory. {advice}\n\n{low[0]}"
        else:
            message = f"{where} is lost: it has died, been preempted or been cut off.\n\n{cause}"
        self._failures.append(Failure(0, time.time(), message, may_restart=not low))

    def _watch(self) -> None:
        """After a failure it hears each host once more, since the first heard may be an effect."""
        calls = {host.report.remote(self._pause): n for n, host in enumerate(self._hosts)}
        heard_since: set[int] = set()
        deadline = float("inf")
        while calls and time.monotonic() < deadline:
            ready, _ = self._ray.wait(list(calls), num_returns=len(calls), timeout=0.25)
            for call in ready:
                number = calls.pop(call)
                if self._take(number, self._answer(number, call)) and number not in heard_since:
                    pause = 0.5 if self._failures else self._pause
                    calls[self._hosts[number].report.remote(pause)] = number
                    heard_since |= {number} if self._failures else set()
            if self._failures:
                deadline = min(deadline, time.monotonic() + self._pause + _SECONDS_TO_ANSWER)
            self._display.refresh()
        for number in calls.values():
            self._lose(number, "It does not answer.")

    def _take(self, number: int, report: Any) -> bool:
        """Gives whether the host is still at work."""
        if report is None:
            return False
        self._display.log(report.lines)
        self._display.note(number, report.meter)
        if report.failure is not None:
            self._failures.append(report.failure)
        elif report.results is not None:
            self._results[number] = report.results
        return report.failure is None and report.results is None

    def _stop(self) -> None:
        try:
            calls = [host.stop.remote() for n, host in enumerate(self._hosts) if n not in self.lost]
            timeout = self._pause + _SECONDS_TO_ANSWER
            for call in (
                self._ray.wait(calls, num_returns=len(calls), timeout=timeout)[0] if calls else ()
            ):
                with contextlib.suppress(self._ray.exceptions.RayError):
                    self._display.log(self._ray.get(call))
            self._display.refresh(last_time=True)
        finally:
            for host in self._hosts:
                self._ray.kill(host)
