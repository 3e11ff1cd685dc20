"""What the two recipes that pretrain a GPT share: the models' sizes, and the data."""

from collections.abc import Callable
from typing import Any, NamedTuple

from transformers import AutoTokenizer

import infeed
from job import Job
from options import Options

HELD_OUT = 64  # Documents of DATA.
TINY = {
    "model": "tiny",
    "tokenizer": "openai-community/gpt2",
    "size": 128,
    "steps_per_epoch": 100,
    "epochs": 3,
    "warmup_epochs": 0.2,
    "batch_per_core": 8,
    "base_batch": 8,
    "optimizer": "adamw",
    "learning_rate": 3e-3,
    "scaling": "sqrt",
    "weight_decay": 0.1,
}
PRESETS = {
    "tiny": TINY,
    "gpt2": TINY
    | {"model": "gpt2", "size": 1024, "steps_per_epoch": 1000, "epochs": 20, "warmup_epochs": 0.7}
    | {"base_batch": 512, "learning_rate": 6e-4},
}


class Shape(NamedTuple):
    layers: int
    heads: int
    width: int
    tokens: int


def shape_of(settings: Options) -> Shape:
    sizes = {"tiny": (2, 2, 64), "gpt2": (12, 12, 768)}
    if settings.model not in sizes or settings.weights or settings.loader != "infeed":
        raise infeed.ConfigError(
            f"This recipe starts afresh, with infeed's loader and a --model of {list(sizes)}."
        )
    return Shape(*sizes[settings.model], len(AutoTokenizer.from_pretrained(settings.tokenizer)))


def open_data(settings: Options) -> tuple[infeed.Blend, infeed.Dataset]:
    """DATA has the share of the rows that the other streams leave."""
    first = infeed.stream(settings.data)
    first, valid = (first, infeed.open(settings.valid)) if settings.valid else first.split(HELD_OUT)
    others = settings.blend or []
    try:
        shares = [float(share) for _, share in others]
    except ValueError as error:
        raise infeed.ConfigError(f"--blend takes files and then a share ({error}).") from None
    if sum(shares) >= 1:
        raise infeed.ConfigError("The shares of --blend must add up to less than 1.")
    streams = [first, *(infeed.stream(files) for files, _ in others)]
    return infeed.blend(streams, [1 - sum(shares), *shares]), valid


def loaders(job: Job, loader: Callable[..., Any], dtype: str) -> tuple[Any, Any]:
    settings = job.options
    train, valid = open_data(settings)
    outputs = ["input_ids", "targets", "position_ids", "segment_ids"]
    column, size = settings.input_column or "text", job.global_batch_size
    fields = infeed.CausalLM(
        column, settings.tokenizer, settings.size, outputs=outputs, dtype=dtype
    )
    order = {"shuffle": True, "seed": settings.seed, "lanes": settings.lanes}
    return (
        loader(
            train, fields, global_batch_size=size, steps_per_epoch=settings.steps_per_epoch, **order
        ),
        loader(valid, fields, global_batch_size=size, last="pad"),
    )


def figures_of(losses: Any, hits: Any, counts: Any) -> dict[str, float]:
    """From each row's sums over its targets."""
    return {
        "accuracy": float(hits.sum() / counts.sum()),
        "valid_loss": float(losses.sum() / counts.sum()),
    }
