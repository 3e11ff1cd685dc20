"""Chooses a cluster's nodes for a job, and reserves all of them or none."""

import contextlib
import dataclasses
import itertools
import math
import re
import time
from collections.abc import Iterator
from typing import Any

from infeed import _native
from infeed._core.errors import ConfigError
from infeed._core.log import logger

_SLICE, _WORKER, _TYPE = "ray.io/tpu-slice-name", "ray.io/tpu-worker-id", "ray.io/tpu-pod-type"
_TOPOLOGY = "ray.io/tpu-topology"
_SECONDS_TO_ANSWER = 5


@dataclasses.dataclass(frozen=True)
class Node:
    id: str
    address: str
    resources: dict[str, float]  # That a host takes.
    labels: dict[str, str]


@dataclasses.dataclass
class ResourceRequest:
    hosts: int | None  # Settled by the first attempt, unless it is given.
    min_hosts: int | None
    accelerator: Any
    wait_seconds: float
    one_machine: bool
    suspects: set[str] = dataclasses.field(default_factory=set)  # Nodes whose hosts were lost.


@contextlib.contextmanager
def reserved(ray: Any, request: ResourceRequest) -> Iterator[tuple[Any, list[Node]]]:
    """Gives a placement group, and the node of each of its bundles."""
    deadline = time.monotonic() + request.wait_seconds
    while True:
        last_try = time.monotonic() >= deadline
        nodes = _living(ray, request)
        if chosen := _choose(nodes, request, settle_for_less=last_try):
            group = ray.util.placement_group(
                [node.resources for node in chosen],
                bundle_label_selector=[{"ray.io/node-id": node.id} for node in chosen],
            )
            try:
                if group.wait(_SECONDS_TO_ANSWER + len(chosen) / 10):
                    _warn_if_count_is_guessed(chosen, request)
                    request.hosts = request.hosts or len(chosen)
                    yield group, chosen
                    return
            finally:
                ray.util.remove_placement_group(group)
        if last_try:
            raise ConfigError(_shortfall(nodes, request, busy=bool(chosen)))
        time.sleep(0.5)


def _living(ray: Any, request: ResourceRequest) -> list[Node]:
    """Those with accelerators if any has them, and never a head that has no CPU to give."""
    listed = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if request.one_machine:
        kind = "CPU"
    elif request.accelerator is not None:
        kind = "TPU" if request.accelerator.topology else "GPU"
    else:
        kinds = {kind for node in listed for kind in node["Resources"]}
        kind = next((kind for kind in ("TPU", "GPU") if kind in kinds), "CPU")
    nodes = [
        Node(
            node["NodeID"],
            node["NodeManagerAddress"],
            {kind: node["Resources"][kind], "CPU": 0.01 if request.one_machine else 1},
            node.get("Labels", {}),
        )
        for node in listed
        if kind in node["Resources"]
        and (node["NodeID"] not in request.suspects or _answers(ray, node["NodeID"]))
    ]
    return sorted(nodes, key=lambda node: (int(node.labels.get(_WORKER, 0)), node.address))


def _answers(ray: Any, node: str) -> bool:
    """Ray lists a dead node as alive for some time."""
    call = ray.remote(num_cpus=0, max_retries=0, label_selector={"ray.io/node-id": node})(
        lambda: True
    ).remote()
    try:
        return bool(ray.get(call, timeout=_SECONDS_TO_ANSWER))
    except ray.exceptions.RayError:
        ray.cancel(call)
        return False


def _choose(nodes: list[Node], request: ResourceRequest, settle_for_less: bool) -> list[Node]:
    if request.one_machine:
        return nodes[:1] * (request.hosts or 1)
    if _are_of_slices(nodes):
        return next((nodes for nodes in _slices(nodes) if _is_wanted_slice(nodes, request)), [])
    wanted = request.hosts or len(nodes)
    fewest = (request.min_hosts if settle_for_less else None) or wanted
    # A divisor, so that the global batch still divides over the ranks.
    counts = [count for count in range(max(fewest, 1), len(nodes) + 1) if wanted % count == 0]
    return nodes[: max(counts, default=0)]


def _are_of_slices(nodes: list[Node]) -> bool:
    return any(node.labels.keys() & {_SLICE, _TYPE, _TOPOLOGY} for node in nodes)


def _slices(nodes: list[Node]) -> list[list[Node]]:
    def name(node: Node) -> str:
        return node.labels.get(_SLICE, "")

    return [list(own) for _, own in itertools.groupby(sorted(nodes, key=name), name)]


def _accelerator_of(node: Node) -> Any:
    try:
        return _native.Accelerator(node.labels.get(_TYPE, ""))
    except ConfigError:  # It is of a kind that the table lacks.
        return None


def _chips_in_slice(node: Node) -> int | None:
    if re.fullmatch(r"\d+(x\d+)+", topology := node.labels.get(_TOPOLOGY, "")):
        return math.prod(map(int, topology.split("x")))
    whole = _accelerator_of(node)
    return None if whole is None else int(whole.hosts * whole.chips)


def _is_wanted_slice(nodes: list[Node], request: ResourceRequest) -> bool:
    """A slice's chips work only all together."""
    if _chips_in_slice(nodes[0]) not in (None, sum(node.resources["TPU"] for node in nodes)):
        return False
    if request.accelerator is not None:
        return bool(request.accelerator.name == getattr(_accelerator_of(nodes[0]), "name", None))
    return request.hosts in (None, len(nodes))


def _warn_if_count_is_guessed(nodes: list[Node], request: ResourceRequest) -> None:
    if request.hosts is None and not request.one_machine and _chips_in_slice(nodes[0]) is None:
        logger.warning(
            "The job starts on the %d hosts that the cluster has at this moment, and nothing tells "
            "whether more are still joining. Pass hosts or accelerator to wait for all of them.",
            len(nodes),
        )


def _shortfall(nodes: list[Node], request: ResourceRequest, busy: bool) -> str:
    if busy:
        return (
            f"The cluster's hosts were still in use after {request.wait_seconds:g} s. "
            "End the other job, or raise wait_seconds."
        )
    has, advice = f"{len(nodes)}", "Add hosts, allow fewer with min_hosts,"
    needs = f"{request.hosts} hosts" if request.hosts else "a host"
    if _are_of_slices(nodes):
        has = " and ".join(f"{len(n)} of a {n[0].labels.get(_TYPE)}" for n in _slices(nodes))
        needs, advice = "all the hosts of a TPU slice", "Start Ray on each of its hosts,"
    if request.accelerator is not None:
        needs = f"the {request.accelerator.hosts} hosts of a {request.accelerator.name}"
    return (
        f"The job needs {needs}, but after {request.wait_seconds:g} s the cluster has {has}. "
        f"{advice} or raise wait_seconds."
    )
