"""Pretrains a GPT on a blend of streams in JAX, on all the devices of all hosts."""

import functools
from typing import Any

import jax
import numpy as np
import optax
from jax import numpy as jnp

import gpt
import infeed
import jax_training
import options
from gpt import PRESETS
from job import Job, plain_errors


def initial(shape: gpt.Shape, length: int, seed: int) -> dict[str, Any]:
    rng, width = np.random.default_rng(seed), shape.width
    sides = {"tokens": (shape.tokens, width), "positions": (length, width)}
    block = {
        "qkv": (width, 3 * width),
        "out": (width, width),
        "up": (width, 4 * width),
        "down": (4 * width, width),
    }
    sides |= {
        f"{layer}.{name}": own for layer in range(shape.layers) for name, own in block.items()
    }
    return {name: rng.normal(0, 0.02, own).astype(np.float32) for name, own in sides.items()}


def logits_of(weights: dict[str, Any], batch: Any, shape: gpt.Shape) -> Any:
    """A token attends to those before it in its own piece of the row."""
    segments = batch["segment_ids"]
    same_piece = segments[:, None, :, None] == segments[:, None, None, :]
    x = weights["tokens"][batch["input_ids"]] + weights["positions"][batch["position_ids"]]
    for layer in range(shape.layers):
        qkv = (jax.nn.standardize(x) @ weights[f"{layer}.qkv"]).reshape(
            *x.shape[:2], 3, shape.heads, -1
        )
        mixed = jax.nn.dot_product_attention(
            *jnp.unstack(qkv, axis=2), mask=same_piece, is_causal=True
        )
        x += mixed.reshape(x.shape) @ weights[f"{layer}.out"]
        x += jax.nn.gelu(jax.nn.standardize(x) @ weights[f"{layer}.up"]) @ weights[f"{layer}.down"]
    return (jax.nn.standardize(x) @ weights["tokens"].T).astype(jnp.float32)


class Trainer(jax_training.Trainer):
    def __init__(self, settings: options.Options, devices: jax_training.Devices) -> None:
        self._shape = gpt.shape_of(settings)
        super().__init__(settings, devices, initial(self._shape, settings.size, settings.seed))
        self._evaluated = jax.jit(self._sums, out_shardings=devices.by_rows)

    def evaluate(self, batches: Any) -> dict[str, float]:
        return gpt.figures_of(
            *batches.gather([self._evaluated(self._state[0], batch) for batch in batches])
        )

    def _loss(self, parameters: Any, statistics: Any, batch: Any) -> tuple[Any, Any]:
        losses, _, counts = self._sums(parameters, batch, self._settings.label_smoothing)
        return losses.sum() / counts.sum(), statistics

    def _sums(self, parameters: Any, batch: Any, smoothing: float = 0) -> tuple[Any, Any, Any]:
        weights = jax.tree.map(lambda array: array.astype(self._settings.precision), parameters)
        logits, targets = logits_of(weights, batch, self._shape), batch["targets"]
        wanted = optax.smooth_labels(jax.nn.one_hot(targets, self._shape.tokens), smoothing)
        losses = optax.softmax_cross_entropy(logits, wanted) * (targets >= 0)
        return losses.sum(1), (logits.argmax(2) == targets).sum(1), (targets >= 0).sum(1)


def main(choice: options.Choice) -> None:
    devices = jax_training.Devices(choice)
    job = Job(choice, devices, "gpt-jax")
    trainer = Trainer(job.options, devices)
    train, valid = gpt.loaders(
        job, functools.partial(infeed.jax.Loader, sharding=devices.by_rows), "int32"
    )
    job.run(trainer, train, lambda: trainer.evaluate(valid))


if __name__ == "__main__":
    with plain_errors():
        main(options.parse(__doc__, PRESETS))
