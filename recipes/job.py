"""The training loop, in any framework: resuming, evaluation, checkpoints and the record."""

import contextlib
import dataclasses
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

import checkpoints
import infeed
from options import Choice

_READ_EVERY = 50  # Steps. Reading the loss makes the host wait for the device.
_DIVERGED = 1000  # A guess among a million classes has a loss of 14.
# What a job may change when it resumes. The loader's state checks that the data is the same.
_FREE = {"data", "valid", "out", "workers", "device", "precision", "target"}
_FREE |= {"blend", "evaluate_every", "checkpoint_every"}


class Devices(Protocol):
    """Those of all hosts."""

    is_leader: bool
    count: int
    chip: str
    chips: int | None
    hosts: int

    def from_all(self, number: int) -> list[int]:
        """What each rank has passed."""


class Trainer(Protocol):
    def step(self, batch: Any, learning_rate: float) -> Any:
        """Gives the loss, without waiting for it."""

    def save(self) -> bytes: ...

    def load(self, saved: bytes) -> None: ...


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Ends the program with infeed's message, and without a traceback."""
    try:
        yield
    except infeed.Error as error:
        sys.exit(str(error))


class Job:
    def __init__(self, choice: Choice, devices: Devices, recipe: str) -> None:
        self._devices = devices
        options = choice.options()
        self._folder = Path(options.out or f"runs/{recipe}-{options.preset}").absolute()
        self._saved = saved = checkpoints.load_newest(self._folder)
        self._first = saved.step if saved else 0
        if len(set(devices.from_all(self._first))) > 1:
            raise infeed.ConfigError(
                f"The ranks find different checkpoints in {self._folder}. "
                "Give --out a folder that all hosts share."
            )
        # A job that resumes on other hardware keeps its batches, and so its learning rate.
        self.global_batch_size: int = options.global_batch_size or (
            saved.loader["global_batch_size"] if saved else options.batch_per_core * devices.count
        )
        options = choice.options(self.global_batch_size)
        usual = "float32" if devices.chip == "cpu" else "bfloat16"
        self.options = dataclasses.replace(options, precision=options.precision or usual)
        self._settings = {"recipe": recipe} | dataclasses.asdict(self.options)
        for name, value in saved.options.items() if saved else ():
            if name not in _FREE and self._settings.get(name) != value:
                raise infeed.ConfigError(
                    f"{self._folder} holds a run whose {name} is {value!r}, not "
                    f"{self._settings.get(name)!r}. Choose another --out."
                )

    def run(self, trainer: Trainer, batches: Any, evaluate: Callable[[], dict[str, float]]) -> None:
        """`evaluate` gives the accuracy, and whatever else there is to record."""
        options, per_epoch = self.options, len(batches)
        last = math.ceil(options.epochs * per_epoch)
        if self._saved:
            batches.load_state_dict(self._saved.loader)
            trainer.load(self._saved.weights)
            self._say(f"Going on from step {self._first:,} of {last:,} in {self._folder}.")
        if self._first >= last:
            return self._say("No step is left. Choose another --out for a new run.")
        record, saved_at, losses = self._open_record(), time.monotonic(), 0
        quiet = None if self._devices.is_leader else True
        steps = range(self._first + 1, last + 1)
        read_at = self._first
        with tqdm(steps, initial=self._first, total=last, unit="step", disable=quiet) as bar:
            for step, batch in zip(bar, record.timed(batches.repeat(self._first)), strict=False):
                rate = options.learning_rate_at(step - 1, per_epoch, self.global_batch_size)
                losses = losses + trainer.step(batch, rate)
                evaluates = step % (per_epoch * options.evaluate_every) == 0 or step == last
                if not evaluates and step % _READ_EVERY:
                    continue
                loss, losses, read_at = float(losses) / (step - read_at), 0, step
                if any(self._devices.from_all(int(not loss < _DIVERGED))):  # All stop together.
                    raise _divergence(loss, step, rate)
                bar.set_postfix(loss=f"{loss:.3f}")
                figures = evaluate() if evaluates else {}
                record.log(step, loss=loss, **figures)
                if figures:
                    told = ", ".join(f"{name} {value:.4f}" for name, value in figures.items())
                    self._say(f"epoch {step / per_epoch:.4g}: loss {loss:.4f}, {told}")
                is_due = step == last or time.monotonic() - saved_at >= options.checkpoint_every
                if self._devices.from_all(int(is_due))[0]:  # By the leader's clock.
                    self._save(step, batches.gather_state(step), trainer)
                    saved_at = time.monotonic()

    def _save(self, step: int, loader: dict[str, Any], trainer: Trainer) -> None:
        if self._devices.is_leader:
            checkpoint = checkpoints.Checkpoint(step, loader, self._settings, trainer.save())
            checkpoints.save(self._folder, checkpoint)

    def _open_record(self) -> infeed.Run:
        devices, path = self._devices, self._folder / "run.jsonl"
        is_resumed = self._saved is not None or os.environ.get("INFEED_RESTARTS", "0") != "0"
        if devices.is_leader and path.exists() and not is_resumed:  # It left no checkpoint.
            path.rename(path.with_name(f"abandoned-{path.stat().st_mtime_ns}.jsonl"))
        return infeed.Run(
            path if devices.is_leader else None,
            chip=devices.chip,
            chips=devices.chips,
            hosts=devices.hosts,
            global_batch_size=self.global_batch_size,
            precision=str(self.options.precision),
            target=self.options.target,
            settings=self._settings,
            resumed_at=self._first if is_resumed else None,
        )

    def _say(self, message: str) -> None:
        if self._devices.is_leader:
            tqdm.write(message)


def _divergence(loss: float, step: int, rate: float) -> infeed.Error:
    return infeed.Error(
        f"The loss has diverged by step {step}, at a rate of {rate:.3g}; here it is {loss:.3g}. "
        "Start again in another --out with a lower --learning-rate or more --warmup-epochs. "
        "For a large batch, try --scaling sqrt, or --optimizer lars or lamb."
    )
