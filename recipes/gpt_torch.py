"""Pretrains a GPT on a blend of streams in PyTorch, on the CPU, CUDA or XLA."""

import functools
from typing import Any

import torch
from transformers import GPT2Config, GPT2LMHeadModel

import gpt
import infeed
import options
import torch_training
from gpt import PRESETS
from job import Job


def make_model(shape: gpt.Shape, length: int) -> Any:
    sizes = {"n_layer": shape.layers, "n_head": shape.heads, "n_embd": shape.width}
    unused = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
    ends = dict.fromkeys(("bos_token_id", "eos_token_id"))
    return GPT2LMHeadModel(
        GPT2Config(vocab_size=shape.tokens, n_positions=length, **sizes, **unused, **ends)
    )


def logits_of(model: Any, batch: Any) -> Any:
    """With no mask and no cache, the model keeps a row's pieces apart by their positions."""
    return model(batch["input_ids"], position_ids=batch["position_ids"], use_cache=False).logits


class Trainer(torch_training.Trainer):
    def evaluate(self, batches: Any) -> dict[str, float]:
        self._model.eval()
        with torch.no_grad():
            sums = [
                self._sums(self._logits(self._model, batch), batch["targets"]) for batch in batches
            ]
        return gpt.figures_of(*batches.gather(sums))

    def _loss(self, logits: Any, batch: Any) -> Any:
        """The ranks' mean of this is the mean over all their tokens, on any number of ranks."""
        losses, _, counts = self._sums(logits, batch["targets"], self._options.label_smoothing)
        return losses.sum() / self._devices.joined(counts.sum()[None]).float().mean()

    @staticmethod
    def _sums(logits: Any, targets: Any, smoothing: float = 0) -> tuple[Any, Any, Any]:
        losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), targets.flatten(), reduction="none", label_smoothing=smoothing
        )
        return (
            losses.view_as(targets).sum(1),
            (logits.argmax(2) == targets).sum(1),
            (targets >= 0).sum(1),
        )


def main(choice: options.Choice, devices: torch_training.Devices) -> None:
    job = Job(choice, devices, "gpt-torch")
    torch.manual_seed(job.options.seed)
    model = make_model(gpt.shape_of(job.options), job.options.size)
    train, valid = gpt.loaders(
        job, functools.partial(infeed.torch.Loader, device=devices.device), "int64"
    )
    trainer = Trainer(model, logits_of, job.options, devices)
    job.run(trainer, train, lambda: trainer.evaluate(valid))


if __name__ == "__main__":
    torch_training.launch(main, options.parse(__doc__, PRESETS))
