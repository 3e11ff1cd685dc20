import functools
import os
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from infeed import _native
from infeed._core import arguments, extras
from infeed._core.errors import ConfigError, Error
from infeed._core.log import logger
from infeed.pod import _code, _nodes, _ray
from infeed.pod._attempt import Attempt
from infeed.pod._job import FRAMEWORKS, Failure, Job


def run(
    fn: Callable[..., Any],
    *,
    args: Sequence[Any] = (),
    hosts: int | None = None,
    address: str | None = None,
    max_restarts: int = 3,
    framework: str | None = None,
    accelerator: str | None = None,
    ranks_per_host: int = 1,
    min_hosts: int | None = None,
    wait_seconds: float = 30,
    code: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
) -> list[Any]:
    """Runs `fn(*args)` once on every host, and gives the results in the hosts' order.

    If a host is lost or a rank is killed, all are stopped and `fn` starts again, so it should go
    on from its last checkpoint. An exception, or running out of memory, is raised here as
    `infeed.Error`.

    Args:
        hosts: By default all that the cluster has, or one.
        address: Of a Ray cluster; by default RAY_ADDRESS. With none, the hosts are processes here.
        framework: "jax" or "torch" joins the ranks before `fn` runs, and "torch_xla" prepares for
            `torch_xla.launch`. The ranks have torchrun's environment in any case.
        accelerator: Such as "v5e-64" or "h100-16", to choose among a cluster's hosts.
        ranks_per_host: For a process on each GPU. There is then a result for each rank.
        min_hosts: Allows a start on fewer hosts: a divisor of `hosts`, of at least this many.
        wait_seconds: For hosts that are missing, before it takes fewer or gives up.
        code: The folder to ship; by default the script's, or the current one.
        env: Variables for the ranks.
    """
    if not callable(fn):
        raise arguments.refuse("fn", "a function", fn)
    if framework not in (None, *FRAMEWORKS):
        raise arguments.refuse("framework", "'jax', 'torch', 'torch_xla' or None", framework)
    counts = {"hosts": hosts, "min_hosts": min_hosts, "ranks_per_host": ranks_per_host}
    for name, count in counts.items():
        if count is not None and not 1 <= arguments.integer(name, count) <= 65536:
            raise arguments.refuse(name, "from 1 to 65,536", count)
    if arguments.integer("max_restarts", max_restarts) < 0:
        raise arguments.refuse("max_restarts", "0 or more", max_restarts)
    folder = _code.usual_folder() if code is None else arguments.path("code", code)
    if not os.path.isdir(folder):
        raise arguments.refuse("code", "a folder", code)

    ray = extras.require("ray", "infeed.pod")
    address = address or os.environ.get("RAY_ADDRESS") or None
    request = _nodes.ResourceRequest(
        hosts,
        min_hosts,
        accelerator and _native.Accelerator(arguments.text("accelerator", accelerator)),
        arguments.real("wait_seconds", wait_seconds),
        one_machine=address is None and (not ray.is_initialized() or len(ray.nodes()) == 1),
    )
    if accelerator is not None:
        if request.one_machine or hosts is not None:
            raise ConfigError(
                "accelerator chooses among a cluster's hosts. Give an address, and no hosts."
            )
        request.hosts = request.accelerator.hosts
    variables = {str(name): str(value) for name, value in (env or {}).items()}
    where = _on_this_machine(folder) if request.one_machine else _on_other_machines(folder)
    job = Job(_pickled(ray, fn, args), framework, ranks_per_host, variables, **where)
    with _ray.connected(address, hosts or 1):
        return list(map(pickle.loads, _until_done(ray, job, request, max_restarts)))


def _on_this_machine(folder: str) -> dict[str, Any]:
    paths = os.pathsep.join([*map(os.path.abspath, sys.path), folder])
    environment = {"GLOO_SOCKET_IFNAME": "lo", **os.environ, "PYTHONPATH": paths}
    return {"folder": os.getcwd(), "environment": environment}


def _on_other_machines(folder: str) -> dict[str, Any]:
    within = [os.path.relpath(path or ".", folder) for path in sys.path]
    paths = [path for path in within if path.split(os.sep)[0] != ".."]
    return {"code": _code.pack(folder), "paths": (*paths, ".")}


def _pickled(ray: Any, fn: Callable[..., Any], args: Sequence[Any]) -> bytes:
    try:
        return bytes(ray.cloudpickle.dumps(functools.partial(fn, *args)))
    except (pickle.PicklingError, TypeError) as error:
        raise ConfigError(
            f"fn and args cannot be sent to the hosts ({error}). Make such objects inside fn."
        ) from None


def _until_done(
    ray: Any, job: Job, request: _nodes.ResourceRequest, max_restarts: int
) -> list[bytes]:
    restarts = 0
    while True:
        with _nodes.reserved(ray, request) as (group, nodes):
            if len(nodes) < (request.hosts or 0) and "TPU" not in nodes[0].resources:
                logger.warning("The job starts on %d hosts, not %d.", len(nodes), request.hosts)
            attempt = Attempt(ray, group, nodes)
            outcome = attempt.run(job, restarts)
        if not isinstance(outcome, Failure):
            return outcome
        if not outcome.may_restart:
            raise Error(outcome.message)
        if restarts == max_restarts:
            raise Error(f"{outcome.message}\n\nThe job has used its {max_restarts} restarts.")
        restarts += 1
        request.suspects |= {nodes[host].id for host in attempt.lost}
        logger.warning("%s\nRestart %d of %d follows.", outcome.message, restarts, max_restarts)
