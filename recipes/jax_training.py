"""A JAX model on all the devices of all hosts."""

import abc
import io
import os
import socket
import zlib
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
import optax
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import infeed
import options


def coordinator() -> str:
    """torchrun names no port for JAX, and listens on its own."""
    if address := os.environ.get("JAX_COORDINATOR_ADDRESS"):
        return address
    if "MASTER_PORT" not in os.environ:
        raise infeed.ConfigError("Set JAX_COORDINATOR_ADDRESS to a host:port of rank 0.")
    return f"{os.environ['MASTER_ADDR']}:{int(os.environ['MASTER_PORT']) + 1}"


class Devices:
    def __init__(self, choice: options.Choice) -> None:
        if "device" in choice.given:
            raise infeed.ConfigError(
                "JAX finds its devices by itself. Set JAX_PLATFORMS to choose."
            )
        processes = int(os.environ.get("WORLD_SIZE", 1))
        if processes > 1 and not jax.distributed.is_initialized():
            address, rank = coordinator(), int(os.environ["RANK"])
            jax.distributed.initialize(
                address, processes, rank, cluster_detection_method="deactivate"
            )
        devices = sorted(jax.devices(), key=lambda device: device.process_index)
        mesh = Mesh(devices, ("data",))
        self.by_rows = NamedSharding(mesh, PartitionSpec("data"))
        self.everywhere = NamedSharding(mesh, PartitionSpec())
        self.rank: int = jax.process_index()
        self.is_leader, self.count = self.rank == 0, len(devices)
        self.chip: str = devices[0].device_kind
        chips = {str(getattr(device, "coords", device.id)) for device in devices}
        self.chips = None if self.chip == "cpu" else len(chips)
        self.hosts = len(set(self.from_all(zlib.crc32(socket.gethostname().encode()) // 2)))

    def from_all(self, number: int) -> list[int]:
        return list(multihost_utils.process_allgather(np.int32(number)).ravel().tolist())

    def joined(self, rows: Any) -> Any:
        return np.array(multihost_utils.process_allgather(rows, tiled=True))

    def to_device(self, batches: Iterable[Any]) -> Iterable[Any]:
        """Of torch's DataLoader."""
        for batch in batches:
            own = {"image": batch["image"].movedim(1, -1).numpy(), "label": batch["label"].numpy()}
            yield jax.make_array_from_process_local_data(self.by_rows, own)


def optimizer(settings: options.Options, rate: Any) -> Any:
    def decays(parameters: Any) -> Any:
        return jax.tree.map(lambda array: array.ndim > 1, parameters)

    decay = settings.weight_decay
    if settings.optimizer == "lars":
        return optax.lars(rate, decay, weight_decay_mask=decays, trust_ratio_mask=decays)
    if settings.optimizer == "sgd":
        return optax.chain(optax.add_decayed_weights(decay, decays), optax.sgd(rate, momentum=0.9))
    return getattr(optax, settings.optimizer)(rate, weight_decay=decay, mask=decays)


class Trainer(abc.ABC):
    """`statistics` are what a step changes of the model beside its parameters."""

    def __init__(
        self, settings: options.Options, devices: Devices, parameters: Any, statistics: Any = None
    ) -> None:
        self._settings, self._devices = settings, devices
        moments = jax.jit(optimizer(settings, 0).init)(parameters)
        self._state = self._replicated((parameters, statistics, moments))
        self._update = jax.jit(self._updated, donate_argnums=0, out_shardings=devices.everywhere)

    @abc.abstractmethod
    def _loss(self, parameters: Any, statistics: Any, batch: Any) -> tuple[Any, Any]:
        """With the newer statistics."""

    def step(self, batch: Any, learning_rate: float) -> Any:
        self._state, loss = self._update(self._state, batch, learning_rate)
        return loss

    def save(self) -> bytes:
        arrays = {
            jax.tree_util.keystr(path): a for path, a in jax.tree.leaves_with_path(self._state)
        }
        np.savez(file := io.BytesIO(), **arrays)
        return file.getvalue()

    def load(self, saved: bytes) -> None:
        arrays = np.load(io.BytesIO(saved))
        self._state = self._replicated(
            jax.tree.map_with_path(lambda path, _: arrays[jax.tree_util.keystr(path)], self._state)
        )

    def _replicated(self, state: Any) -> Any:
        own = jax.tree.map(np.asarray, state)
        return jax.make_array_from_process_local_data(self._devices.everywhere, own)

    def _updated(self, state: Any, batch: Any, rate: Any) -> Any:
        parameters, statistics, moments = state
        with_gradients = jax.value_and_grad(self._loss, has_aux=True)
        (loss, newer), gradients = with_gradients(parameters, statistics, batch)
        changes, moments = optimizer(self._settings, rate).update(gradients, moments, parameters)
        return (optax.apply_updates(parameters, changes), newer, moments), loss
