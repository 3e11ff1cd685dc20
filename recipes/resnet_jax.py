"""Trains a ResNet in JAX, on all the devices of all hosts."""

from typing import Any

import jax
import numpy as np
import optax

import infeed
import jax_model
import jax_training
import options
import resnet
from job import Job, plain_errors


class Trainer(jax_training.Trainer):
    def __init__(
        self, settings: options.Options, classes: int, devices: jax_training.Devices
    ) -> None:
        arrays = jax_model.initial(settings.model, settings.weights, classes, settings.seed)
        super().__init__(settings, devices, *arrays)
        self._classes = classes
        self._hits = jax.jit(self._hits_of, out_shardings=devices.by_rows)

    def accuracy(self, batches: Any) -> float:
        [hits] = batches.gather([(self._hits(self._state, batch),) for batch in batches])
        return float(np.asarray(hits).mean())

    def _logits(self, parameters: Any, statistics: Any, batch: Any, is_training: bool) -> Any:
        images = batch["image"].astype(self._settings.precision)
        return jax_model.apply(self._settings.model, parameters, statistics, images, is_training)

    def _loss(self, parameters: Any, statistics: Any, batch: Any) -> tuple[Any, Any]:
        targets = jax.nn.one_hot(batch["label"], self._classes)
        targets = optax.smooth_labels(targets, self._settings.label_smoothing)
        logits, newer = self._logits(parameters, statistics, batch, True)
        return optax.softmax_cross_entropy(logits, targets).mean(), newer

    def _hits_of(self, state: Any, batch: Any) -> Any:
        logits, _ = self._logits(state[0], state[1], batch, False)
        return logits.argmax(1) == batch["label"]


def main(choice: options.Choice) -> None:
    devices = jax_training.Devices(choice)
    job = Job(choice, devices, "resnet-jax")
    data = resnet.open_data(job.options)

    def loader(*arguments: Any, **more: Any) -> Any:
        return infeed.jax.Loader(*arguments, sharding=devices.by_rows, **more)

    train, valid = resnet.loaders(job, data, devices, loader)
    trainer = Trainer(job.options, data.classes, devices)
    job.run(trainer, train, lambda: {"accuracy": trainer.accuracy(valid)})


if __name__ == "__main__":
    with plain_errors():
        main(options.parse(__doc__, resnet.PRESETS))
