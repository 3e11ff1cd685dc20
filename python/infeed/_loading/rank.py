"""Finds this process's rank. It imports no framework, and starts none that has not started."""

import sys
from typing import Any

from infeed import _native


def _from_torch_xla() -> tuple[int, int] | None:
    xla, runtime = sys.modules.get("torch_xla"), sys.modules.get("torch_xla.runtime")
    if xla is None or runtime is None or not xla._XLAC._xla_runtime_is_initialized():
        return None
    if runtime.is_spmd():
        return runtime.process_index(), runtime.process_count()
    return runtime.global_ordinal(), runtime.world_size()


def _from_torch() -> tuple[int, int] | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return None
    return distributed.get_rank(), distributed.get_world_size()


def _from_jax() -> tuple[int, int] | None:
    jax, bridge = sys.modules.get("jax"), sys.modules.get("jax._src.xla_bridge")
    if jax is None or bridge is None:
        return None
    if not (jax.distributed.is_initialized() or bridge.backends_are_initialized()):
        return None
    return jax.process_index(), jax.process_count()


def _from_ray() -> tuple[int, int] | None:
    train = sys.modules.get("ray.train")
    if train is None or not sys.modules["ray"].is_initialized():
        return None
    try:
        context = train.get_context()
        return context.get_world_rank(), context.get_world_size()
    except RuntimeError:  # This is the driver, not one of a trainer's workers.
        return None


_FRAMEWORKS = {
    "torch_xla": _from_torch_xla,
    "torch.distributed": _from_torch,
    "JAX": _from_jax,
    "Ray Train": _from_ray,
}


def _found() -> Any:
    for name, ask in _FRAMEWORKS.items():
        found = ask()
        if found is not None and found[1] > 1:
            return _native.RankInfo(*found, name)
    return _native.launcher_rank()


def settle(rank: int | None, world_size: int | None) -> Any:
    """Completes what the program gave, from a framework or else from the environment."""
    complete = world_size == 1 or None not in (rank, world_size)
    return _native.resolve_rank(
        rank, world_size, _native.RankInfo(0, 1, "") if complete else _found()
    )
