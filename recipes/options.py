"""The flags of all recipes. Each overrides its preset, which overrides the default."""

import argparse
import dataclasses
import math
import os
from typing import Any


def flag(
    default: Any,
    about: str,
    kind: Any = None,
    choices: Any = None,
    least: int = 0,
    most: int = 2**40,
    **more: Any,
) -> Any:
    details = {"help": about, "type": kind or type(default), "choices": choices} | more
    return dataclasses.field(default=default, metadata={"flag": details, "range": (least, most)})


@dataclasses.dataclass(frozen=True)
class Options:
    data: str
    preset: str
    valid: str | None = flag(None, "the data to evaluate on; by default a fifth of DATA", str)
    out: str | None = flag(None, "a folder for checkpoints and the record, which resumes", str)
    loader: str = flag("infeed", "what makes the batches", choices=("infeed", "torch"))
    workers: int | None = flag(None, "of torch's loader; by default this rank's cores", int)
    device: str = flag("cpu", "in PyTorch", choices=("cpu", "cuda", "xla"))
    precision: str | None = flag(None, "by default float32 on a CPU", str, ("bfloat16", "float32"))
    seed: int = flag(0, "of the weights, the order and the crops")
    lanes: int | None = flag(None, "1 is a plain global shuffle", int, least=1)

    model: str = flag("", "its name")
    weights: str = flag("", "a hub name or a folder to fine-tune from; '' starts afresh")
    size: int = flag(224, "the side of an image, or the tokens of a text", least=8)
    classes: int | None = flag(None, "their number, where the data has no class folders", int)
    input_column: str | None = flag(None, "the column of images or texts", str)
    label_column: str | None = flag(None, "the column of labels", str)
    names: str | None = flag(None, "the columns of a CSV without a header, as text,label", str)
    tokenizer: str | None = flag(None, "of a GPT: a hub name, or a tokenizer's folder", str)
    blend: list[list[str]] | None = flag(  # noqa: RUF009 (its default is None)
        None,
        "for a GPT, a further stream and its share of the rows",
        str,
        nargs=2,
        action="append",
        metavar=("FILES", "SHARE"),
    )

    steps_per_epoch: int | None = flag(None, "of a GPT, whose streams are endless", int, least=1)
    epochs: float = flag(1.0, "may have a fraction")
    batch_per_core: int = flag(128, "rows for each device, however many there are", least=1)
    global_batch_size: int | None = flag(None, "in place of --batch-per-core", int, least=1)
    optimizer: str = flag("sgd", "the update", choices=("sgd", "lars", "adamw", "lamb"))
    learning_rate: float = flag(0.1, "the peak, at a global batch of --base-batch")
    base_batch: int = flag(256, "from which the learning rate is scaled", least=1)
    scaling: str = flag("linear", "of the learning rate with the batch", choices=("linear", "sqrt"))
    warmup_epochs: float = flag(0.0, "of a linear rise; a quadratic fall follows")
    final_learning_rate: float = flag(0.0, "where the fall ends")
    weight_decay: float = flag(1e-4, "of all but biases and normalization")
    label_smoothing: float = flag(0.0, "from 0 to 1", most=1)

    target: float | None = flag(None, "the accuracy that the record aims at", float, most=1)
    evaluate_every: int = flag(1, "epochs", least=1)
    checkpoint_every: float = flag(60.0, "seconds, at the least, between checkpoints")

    def learning_rate_at(self, step: int, steps_per_epoch: int, global_batch_size: int) -> float:
        growth = global_batch_size / self.base_batch
        peak = self.learning_rate * (growth if self.scaling == "linear" else math.sqrt(growth))
        epoch = step / steps_per_epoch
        if epoch < self.warmup_epochs:
            return peak * min(1, (step + 1) / (self.warmup_epochs * steps_per_epoch))
        left = (self.epochs - epoch) / (self.epochs - self.warmup_epochs)
        return self.final_learning_rate + (peak - self.final_learning_rate) * left**2


@dataclasses.dataclass(frozen=True)
class Choice:
    """What the command line chose. A preset may have settings for certain global batches."""

    given: dict[str, Any]
    preset: dict[str, Any]

    def options(self, global_batch_size: int | None = None) -> Options:
        preset = dict(self.preset)
        tuned = preset.pop("by_global_batch", {}).get(global_batch_size, {})
        return Options(**preset | tuned | self.given)


def parse(about: str | None, presets: dict[str, dict[str, Any]]) -> Choice:
    parser = argparse.ArgumentParser(description=about, argument_default=argparse.SUPPRESS)
    parser.add_argument("data", metavar="DATA", help="whatever infeed.open takes")
    parser.add_argument("--preset", choices=list(presets), default=next(iter(presets)))
    flags = {field.name: field.metadata for field in dataclasses.fields(Options) if field.metadata}
    for name, details in flags.items():
        parser.add_argument("--" + name.replace("_", "-"), **details["flag"])
    given = vars(parser.parse_args())
    for name, value in given.items():
        if isinstance(value, int | float):
            least, most = flags[name]["range"]
            if not least <= value <= most:
                parser.error(f"--{name.replace('_', '-')} must be from {least} to {most}")
    weights = given.get("weights", "")
    if weights.startswith(("/", ".", "~")) and not os.path.isdir(weights):
        parser.error(f"--weights {weights} is no folder")
    return Choice(given, presets[given["preset"]])
