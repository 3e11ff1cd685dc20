"""Hugging Face's Trainer. docs/trainers.md is the guide."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from infeed._core import extras
from infeed._data.blend import Data
from infeed._fields import columns
from infeed._loading import stalls
from infeed._loading import state as _state

extras.require("transformers", "infeed.transformers")

import transformers
from transformers.trainer_callback import ExportableState
from transformers.trainer_utils import has_length

import infeed.torch
from infeed._core import log
from infeed._core.errors import ConfigError

__all__ = ["InfeedCallback", "Seq2SeqTrainer", "Trainer"]


class Trainer(transformers.Trainer):
    """Takes infeed data sets, streams and blends wherever its base takes a data set.

    The batch sizes, the seed, the ranks and the device are those of its `TrainingArguments`.

    Args:
        fields: A dict with the names of the model's arguments.
        eval_fields: By default the same.
        loader_options: More for `infeed.torch.Loader`, such as `stage_dir`.
    """

    def __init__(
        self,
        *args: Any,
        fields: Mapping[str, Any],
        eval_fields: Mapping[str, Any] | None = None,
        loader_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        # Its base asks for max_steps if the data has no length, though these epochs have one.
        has_epochs = (loader_options or {}).get("steps_per_epoch") and "train_dataset" in kwargs
        hidden = kwargs.pop("train_dataset") if has_epochs else None
        super().__init__(*args, **kwargs)
        if has_epochs:
            self.train_dataset = hidden
        if not isinstance(fields, Mapping):
            raise ConfigError("fields must be a dict with the names of the model's arguments.")
        if kwargs.get("data_collator") is not None:
            raise ConfigError(
                "infeed's fields make the batches, so no data_collator would run. Leave it out."
            )
        self._fields, self._eval_fields = fields, eval_fields or fields
        self._loader_options = dict(loader_options or {})
        if isinstance(self._loader_options.get("buckets"), Mapping):
            raise ConfigError("A Trainer has one batch size. Give buckets as a list of lengths.")
        for argument, way_out in self._ignored_arguments(args).items():
            log.warn(f"This Trainer cannot honour {argument}. {way_out}")
        self._train_loader: Any = None
        self._eval_loaders: dict[int, _Evaluation] = {}  # They keep what they have staged.
        self.callback_handler.callbacks.insert(0, InfeedCallback())  # Before those that write logs.

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        """All ranks come here, and only one asks the callbacks for their states."""
        for callback in self.callback_handler.callbacks:
            if isinstance(callback, InfeedCallback):
                callback._gather()
        super()._save_checkpoint(*args, **kwargs)

    def _prepare_inputs(self, inputs: Any) -> Any:
        """A model that keeps a cache lets the pieces of a packed row attend to each other."""
        inputs = super()._prepare_inputs(inputs)
        if str(getattr(inputs.get("labels"), "dtype", "")) == "torch.int32":
            inputs = inputs | {"labels": inputs["labels"].long()}  # As torch's losses want them.
        is_packed = "position_ids" in inputs and "attention_mask" not in inputs
        if is_packed and getattr(getattr(self.model, "config", None), "use_cache", False):
            return inputs | {"use_cache": False}
        return inputs

    def get_train_dataloader(self) -> Any:
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        options = {"batch_size": self._train_batch_size, "shuffle": True, "seed": seed}
        self._train_loader = _Training(
            self._checked(self.train_dataset), self._fields, **options | self._options()
        )
        return self._train_loader

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        """The callback has restored its position, so nothing is read only to be skipped."""
        return dataloader

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        if eval_dataset is None or isinstance(eval_dataset, str):
            eval_dataset = (
                self.eval_dataset if eval_dataset is None else self.eval_dataset[eval_dataset]
            )
        if id(eval_dataset) not in self._eval_loaders:
            self._eval_loaders[id(eval_dataset)] = self.get_test_dataloader(eval_dataset)
        return self._eval_loaders[id(eval_dataset)]

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        data = self._checked(test_dataset)
        if isinstance(data, infeed.Blend):
            raise ConfigError(
                "A blend is endless. Evaluate on a dict of its parts, or on concat()."
            )
        classes = getattr(self.train_dataset, "classes", None)
        fields = columns.with_classes(self._eval_fields, data, classes)
        kept = {key: value for key, value in self._options().items() if key not in _TRAINING_ONLY}
        fixed = self.args.world_size > 1 or self.args.device.type == "xla"
        loader = infeed.torch.Loader(
            data,
            fields,
            batch_size=self.args.eval_batch_size,
            last="pad" if fixed else "short",
            **kept,
        )
        return _Evaluation(loader, self.accelerator.gradient_state)

    def _ignored_arguments(self, positional: tuple[Any, ...]) -> dict[str, str]:
        """Each with the way out."""
        ignored = {}
        for owner, table in (
            (self.args, _IGNORED),
            (self.args.accelerator_config, _IGNORED_OF_ACCELERATE),
        ):
            for name, (usual, way_out) in table.items():
                if (value := getattr(owner, name, None)) not in (None, usual):
                    ignored[f"{name}={value!r}"] = way_out
        if self._loader_options.get("shuffle") is False:
            ignored.pop("train_sampling_strategy='sequential'", None)
        if isinstance(self, transformers.Seq2SeqTrainer):
            ignored.pop("predict_with_generate=True", None)
        if len(positional) > 2 and positional[2] is not None:
            ignored["data_collator"] = "Its fields make the batches."
        return ignored

    def _checked(self, data: Any) -> Data:
        if not isinstance(data, Data):
            raise ConfigError(
                f"This Trainer takes data sets from infeed.open(), not a {type(data).__name__}. "
                "It takes infeed's streams and blends too, and makes and shards their loaders."
            )
        return data

    def _options(self) -> dict[str, Any]:
        args = self.args
        rows = self._train_batch_size * args.gradient_accumulation_steps
        replicas = self.get_total_train_batch_size(args) // rows
        if replicas != args.world_size:
            raise ConfigError(
                "This Trainer gives each process rows of its own. "
                "Turn tensor, context and sequence parallelism off."
            )
        return {
            "rank": args.process_index,
            "world_size": args.world_size,
            "device": args.device,
        } | self._loader_options


class Seq2SeqTrainer(Trainer, transformers.Seq2SeqTrainer):
    """The same, for `Seq2SeqTrainingArguments` such as `predict_with_generate`."""


_OWN_ORDER = "It shuffles. For another order, pass loader_options such as shuffle=False or buckets."
_OWN_ROWS = "Each process makes a whole batch of its own rows."
# Each argument's usual value, and the way out.
_IGNORED: dict[str, tuple[Any, str]] = {
    "train_sampling_strategy": ("random", _OWN_ORDER),
    "group_by_length": (False, "Pass buckets in loader_options."),
    "predict_with_generate": (False, "Use infeed.transformers.Seq2SeqTrainer."),
    "dataloader_drop_last": (
        False,
        "Training drops the last batch anyway, but evaluation never does.",
    ),
    "dataloader_num_workers": (0, "It has threads of its own, which loader_options can set."),
    "dataloader_prefetch_factor": (None, "Pass prefetch in loader_options."),
}
_IGNORED_OF_ACCELERATE: dict[str, tuple[Any, str]] = {
    "split_batches": (False, _OWN_ROWS),
    "dispatch_batches": (False, _OWN_ROWS),
    "even_batches": (True, _OWN_ROWS),
}

_TRAINING_ONLY = (
    "shuffle",
    "last",
    "lanes",
    "mix",
    "on_error",
    "weights",
    "repeats",
    "steps_per_epoch",
    "buckets",
)


class _Training(infeed.torch.Loader):
    def set_epoch(self, epoch: int) -> None:
        """Without a length, a Trainer that resumes counts its epochs from 0 again."""
        if self._binding.current().has_size():
            super().set_epoch(epoch)


class _Evaluation:
    """Tells accelerate of the last batch's padding, as its own loaders do, for it to cut off."""

    def __init__(self, loader: infeed.torch.Loader, gradient_state: Any) -> None:
        self._loader, self._gradient_state = loader, gradient_state
        self.dataset = loader.dataset
        self.remainder = 0
        self.end_of_dataloader = False

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Any]:
        self._gradient_state._add_dataloader(self)
        try:
            for batch, is_last in self._batches():
                self.end_of_dataloader = is_last
                if is_last:
                    records = _state.records_per_pass(self._loader._state())
                    self.remainder = records % self._loader.global_batch_size
                yield batch
        finally:
            self._gradient_state._remove_dataloader(self)

    def _batches(self) -> Iterator[tuple[Any, bool]]:
        """Each with whether it is the last. Of a stream, only asking for another tells."""
        if isinstance(self.dataset, infeed.Dataset):
            return ((batch, n == len(self)) for n, batch in enumerate(self._loader, 1))
        pairs = itertools.pairwise(itertools.chain(self._loader, [None]))
        return ((batch, following is None) for batch, following in pairs)


class InfeedCallback(transformers.TrainerCallback, ExportableState):
    """Keeps the loader's state in each checkpoint, adds "input_wait" to the logs, and warns once if
    training starves. The Trainer adds it by itself."""

    def __init__(self) -> None:
        self._watch = stalls.StallWatcher(
            transformers.logging.get_logger("transformers.trainer").warning
        )
        self._loader: Any = None
        self._gathered: dict[str, Any] | None = None

    def _gather(self) -> None:
        self._gathered = self._loader and self._loader.gather_state()

    def state(self) -> dict[str, Any]:
        gathered, self._gathered = self._gathered, None
        state = gathered or (self._loader and _state.to_dict(self._loader._state()))
        return {"args": {}, "attributes": {}, "loader": state}

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self._loader = loader = given["train_dataloader"]
        saved = state.stateful_callbacks.setdefault(type(self).__name__, {}).get("loader")
        if state.global_step == 0 or args.ignore_data_skip:
            return
        if saved is None:  # The checkpoint is of another Trainer, which counted only updates.
            batches = args.gradient_accumulation_steps
            steps = len(loader) if has_length(loader) else state.max_steps * batches
            epoch, updates = divmod(state.global_step, -(-steps // batches))
            saved = _state.to_dict(loader._state(epoch * steps + updates * batches))
        loader.load_state_dict(saved)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
        if "loss" in logs and self._loader is not None:
            logs[stalls.METRIC] = self._watch.wait_fraction(self._loader)
            state.log_history[-1][stalls.METRIC] = logs[stalls.METRIC]
