"""The self-test's devices in JAX: all of this host's, with each batch sharded over them."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import infeed.jax
from infeed._device.device_loader import DeviceLoader
from infeed._selftest import resnet
from infeed._selftest.device import Device
from infeed._selftest.workload import Workload


def _initial_weights() -> list[Any]:
    """A kernel, a scale and a bias for each convolution in turn, and last the classifier."""
    rng = np.random.default_rng(0)
    shapes = [resnet.STEM, *(shape for main, short in resnet.blocks() for shape in short + main)]
    layers = [
        (
            0.05 * rng.standard_normal((side, side, inputs, outputs), np.float32),
            np.ones(outputs, np.float32),
            np.zeros(outputs, np.float32),
        )
        for inputs, outputs, side, _ in shapes
    ]
    return [*layers, np.zeros((resnet.FEATURES, resnet.CLASSES), np.float32)]


def _loss(weights: list[Any], images: Any, labels: Any, dtype: Any) -> Any:
    remaining = iter(jax.tree.map(lambda array: array.astype(dtype), weights))

    def layer(shape: resnet.Convolution, x: Any) -> Any:
        kernel, scale, bias = next(remaining)
        x = jax.lax.conv_general_dilated(
            x, kernel, (shape.stride,) * 2, "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        return jax.nn.standardize(x, (0, 1, 2)) * scale + bias

    x = jax.nn.relu(layer(resnet.STEM, images.astype(dtype) / 255))
    x = jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
    for main, shortcut in resnet.blocks():
        skipped = layer(shortcut[0], x) if shortcut else x
        for shape in main[:-1]:
            x = jax.nn.relu(layer(shape, x))
        x = jax.nn.relu(layer(main[-1], x) + skipped)
    logits = (x.mean((1, 2)) @ next(remaining)).astype(jnp.float32)
    return -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, resnet.CLASSES)).sum(1).mean()


@functools.partial(jax.jit, static_argnames="products")
def _copy_after_work(array: Any, matrix: Any, products: int) -> Any:
    product = jax.lax.fori_loop(0, products, lambda _, so_far: so_far @ matrix, matrix)
    return array * product[0, 0].astype(array.dtype)  # That is 1.


class JaxDevices(Device):
    def __init__(self) -> None:
        own = jax.local_devices()
        self._mesh = jax.sharding.Mesh(np.array(own), ("data",))
        self._on_each = jax.sharding.NamedSharding(self._mesh, jax.sharding.PartitionSpec())
        self.name, self.chips = f"JAX on {len(own)} x {own[0].device_kind}", len(own)
        self.is_cpu = own[0].platform == "cpu"
        self.memory_gib = (own[0].memory_stats() or {}).get("bytes_limit", 0) / 2**30
        self._dtype = jnp.float32 if self.is_cpu else jnp.bfloat16
        identity = np.eye(256 if self.is_cpu else 4096).astype(self._dtype)
        self._matrix = jax.device_put(identity, self._on_each)

    def loader(self, data: infeed.Dataset, fields: Any, **options: Any) -> DeviceLoader:
        options.pop("world_size")  # The mesh tells it.
        return infeed.jax.Loader(data, fields, sharding=self._mesh, **options)

    def copy_after_work(self, array: Any, products: int) -> Any:
        return _copy_after_work(array, self._matrix, products)

    def wait(self, array: Any) -> None:
        array.block_until_ready()

    def to_numpy(self, array: Any) -> Any:
        return np.asarray(array)

    def resnet_step(self) -> Callable[[Any, Any], Any]:
        weights = jax.device_put(_initial_weights(), self._on_each)

        @functools.partial(jax.jit, donate_argnums=0, out_shardings=self._on_each)
        def update(old: Any, images: Any, labels: Any) -> Any:
            loss, gradients = jax.value_and_grad(_loss)(old, images, labels, self._dtype)
            return jax.tree.map(lambda weight, slope: weight - 0.001 * slope, old, gradients), loss

        def step(images: Any, labels: Any) -> Any:
            nonlocal weights
            weights, loss = update(weights, images, labels)
            return loss

        return step

    def peer_batches(self, workload: Workload, rows: int) -> Iterator[Any] | str:
        return "it forks, which JAX does not allow"


def devices() -> list[Device]:
    return [JaxDevices()]
