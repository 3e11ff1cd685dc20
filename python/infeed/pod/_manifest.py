"""Kubernetes objects for GKE."""

import importlib.metadata
import json
import re
from typing import Any

from infeed._core.errors import ConfigError

_PORT, _JAX_PORT = 29500, 8476
_SPECIAL_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_INDEX = "metadata.annotations['batch.kubernetes.io/job-completion-index']"


def ray_cluster(name: str, accelerator: Any, image: str) -> list[dict[str, Any]]:
    """A small head, which is the driver, and one replica of all the hosts."""
    quiet = [{"name": "RAY_USAGE_STATS_ENABLED", "value": "0"}]
    small = {"cpu": "2", "memory": "8Gi"}
    head = {"name": "head", "image": image, "env": quiet, "resources": {"limits": small}}
    is_slice = bool(accelerator.topology)
    replicas = 1 if is_slice else accelerator.hosts
    workers = {
        "groupName": "hosts",
        "replicas": replicas,
        "minReplicas": replicas,
        "maxReplicas": replicas,
        "numOfHosts": accelerator.hosts if is_slice else 1,
        "rayStartParams": {},
        "template": {"spec": _pod(accelerator, {"name": "host", "image": image, "env": quiet})},
    }
    return [
        {
            "apiVersion": "ray.io/v1",
            "kind": "RayCluster",
            "metadata": {"name": _checked(name), "labels": {"app.kubernetes.io/name": "kuberay"}},
            "spec": {
                "rayVersion": _ray_version(),
                "authOptions": {"mode": "token"},
                "headGroupSpec": {
                    "rayStartParams": {"num-cpus": "0"},
                    "template": {"spec": {"containers": [head]}},
                },
                "workerGroupSpecs": [workers],
            },
        }
    ]


def indexed_job(
    name: str, accelerator: Any, image: str, command: list[str], framework: str | None
) -> list[dict[str, Any]]:
    """A pod on each host, with no Ray, and the service by which they find each other."""
    first = f"{_checked(name)}-0.{name}"
    fixed = {
        "WORLD_SIZE": accelerator.hosts,
        "GROUP_WORLD_SIZE": accelerator.hosts,
        "MASTER_ADDR": first,
        "MASTER_PORT": _PORT,
        "JAX_COORDINATOR_ADDRESS": f"{first}:{_JAX_PORT}",
    }
    if framework == "torch_xla":  # xla:// finds the right host by itself, and hangs on another.
        del fixed["MASTER_ADDR"]
    own = {"valueFrom": {"fieldRef": {"fieldPath": _INDEX}}}
    container = {
        "name": "host",
        "image": image,
        "command": [word.replace("$", "$$") for word in command],  # Or $(NAME) is expanded.
        "env": [{"name": key, **own} for key in ("RANK", "GROUP_RANK")]
        + [{"name": key, "value": str(value)} for key, value in fixed.items()],
    }
    pod = {"subdomain": name, "restartPolicy": "Never", **_pod(accelerator, container)}
    service = {
        "clusterIP": "None",
        "publishNotReadyAddresses": True,
        "selector": {"job-name": name},
    }
    job = {
        "completionMode": "Indexed",
        "completions": accelerator.hosts,
        "parallelism": accelerator.hosts,
        "backoffLimit": 0,  # One failure ends them all, so that none is left in a collective.
        "template": {"spec": pod},
    }
    return [
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": service},
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": job},
    ]


def _ray_version() -> str:
    try:
        return importlib.metadata.version("ray")
    except importlib.metadata.PackageNotFoundError:
        return "2.52.0"  # The first with tokens.


def _pod(accelerator: Any, container: dict[str, Any]) -> dict[str, Any]:
    if not accelerator.gke_label:
        raise ConfigError(
            f"GKE has no {accelerator.name}. Use plain TPU VMs, as docs/pods.md says."
        )
    if accelerator.topology:
        resource = "google.com/tpu"
        selector = {"tpu-accelerator": accelerator.gke_label, "tpu-topology": accelerator.topology}
    else:
        resource, selector = "nvidia.com/gpu", {"accelerator": accelerator.gke_label}
    chips = {resource: str(accelerator.chips)}
    # NCCL needs more of /dev/shm than a container's 64 MB.
    container = container | {"volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}]}
    return {
        "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
        "nodeSelector": {f"cloud.google.com/gke-{key}": value for key, value in selector.items()},
        "containers": [container | {"resources": {"requests": chips, "limits": chips}}],
    }


def _checked(name: str) -> str:
    if not re.fullmatch(r"[a-z]([-a-z0-9]{0,38}[a-z0-9])?", name):
        raise ConfigError(
            f"Kubernetes takes no name {name!r}. Use up to 40 small letters, digits and dashes."
        )
    return name


def to_yaml(objects: list[dict[str, Any]]) -> str:
    """JSON documents are YAML too, once the characters that only YAML minds are escaped."""
    text = "\n".join(f"---\n{json.dumps(one, indent=2, ensure_ascii=False)}" for one in objects)
    return _SPECIAL_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
