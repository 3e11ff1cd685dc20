"""Which rows of the global batch this process's devices hold."""

import math
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from infeed._core import arguments, structure
from infeed._core.errors import ConfigError


def named(given: Any) -> Any:
    """A NamedSharding, also from a mesh, a device or nothing."""
    if isinstance(given, NamedSharding):
        return given
    if isinstance(given, jax.sharding.SingleDeviceSharding):
        [given] = given.device_set
    if given is None or isinstance(given, jax.Device):
        given = Mesh(np.array(jax.devices() if given is None else [given]), ("data",))
    if not isinstance(given, Mesh):
        raise arguments.refuse(
            "sharding",
            "a NamedSharding, a Mesh or a device, or a tree of them like `fields`",
            given,
        )
    return NamedSharding(given, PartitionSpec(given.axis_names[0]))


def for_each_leaf(shardings: Any, tree: Any) -> list[Any]:
    """`shardings` has the shape of `tree`, or one stands for a whole branch of it."""
    if not isinstance(shardings, dict | tuple | list):
        return [shardings] * len(structure.leaves(tree))
    keys = (
        list(tree)
        if isinstance(tree, dict)
        else range(len(tree))
        if isinstance(tree, tuple | list)
        else []
    )
    if set(keys) != set(shardings if isinstance(shardings, dict) else range(len(shardings))):
        raise ConfigError(
            f"sharding must have the shape of `fields`, whose parts here are {list(keys)}."
        )
    return [leaf for key in keys for leaf in for_each_leaf(shardings[key], tree[key])]


def without_stack(sharding: Any) -> Any:
    """A spec of (None, "data") can only count a stack's own dimension."""
    spec = tuple(sharding.spec)
    return (
        sharding.update(spec=PartitionSpec(*spec[1:]))
        if spec[:1] == (None,) and any(spec[1:2])
        else sharding
    )


def fitted(sharding: Any, dimensions: int, stacked: bool) -> Any:
    """For an array that has as many dimensions, a stack's included."""
    return sharding.update(
        spec=PartitionSpec(*((None,) * stacked + tuple(sharding.spec))[:dimensions])
    )


def row_shards(sharding: Any) -> int:
    axes = (*sharding.spec, None)[0] or ()
    return math.prod(
        sharding.mesh.shape[axis] for axis in ((axes,) if isinstance(axes, str) else axes)
    )


class Share:
    """This process holds the runs `ranks` of a global batch that is cut into `world_size` runs."""

    def __init__(self, shardings: list[Any]) -> None:
        self.shards = math.lcm(*map(row_shards, shardings))
        held = np.zeros(self.shards, bool)
        for sharding in shardings:
            for (rows,) in (
                fitted(sharding, 1, False).addressable_devices_indices_map((self.shards,)).values()
            ):
                held[rows] = True
        if not held.any():
            raise ConfigError(
                "None of the sharding's devices is this process's. Build no loader here."
            )
        run = math.gcd(self.shards, *np.flatnonzero(held[1:] != held[:-1]) + 1)
        self.world_size = self.shards // run
        self.ranks: list[int] = np.flatnonzero(held[::run]).tolist()

    def own_rows(self, global_rows: int) -> Any:
        return np.arange(global_rows).reshape(self.world_size, -1)[self.ranks].ravel()

    def global_rows(self, own_rows: int) -> int:
        return own_rows * self.world_size // len(self.ranks)
