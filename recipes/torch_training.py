"""A PyTorch model on the CPU, CUDA or XLA, on any number of ranks."""

import importlib.util
import io
import os
import socket
import sys
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import timm.optim
import torch
from torch import distributed

import infeed
import job
from options import Choice, Options


def launch(main: Callable[[Choice, "Devices"], None], choice: Choice) -> None:
    """Calls `main` in this process, or under XLA once for each device of this host."""
    if choice.options().device == "xla":
        if importlib.util.find_spec("torch_xla") is None:
            sys.exit("--device xla needs torch_xla. Install it, with the torch of its version.")
        import torch_xla

        torch_xla.launch(_run, args=(main, choice))
    else:
        _run(0, main, choice)


def _run(_: int, main: Callable[[Choice, "Devices"], None], choice: Choice) -> None:
    kind = choice.options().device
    with job.plain_errors():
        main(choice, XlaDevices() if kind == "xla" else Devices(kind))


class Devices:
    """A CPU or a GPU for each rank, as torchrun and `infeed pod run` start them."""

    def __init__(self, kind: str) -> None:
        if kind == "cuda":
            if not torch.cuda.is_available():
                raise infeed.ConfigError("torch finds no GPU. Check `infeed doctor`.")
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
            torch.backends.cudnn.benchmark = True
        if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized():
            distributed.init_process_group("nccl" if kind == "cuda" else "gloo")
        is_joined = distributed.is_initialized()
        self.device = torch.device(kind)
        self.rank: int = distributed.get_rank() if is_joined else 0
        self.count: int = distributed.get_world_size() if is_joined else 1
        self.chip: str = torch.cuda.get_device_name() if kind == "cuda" else "cpu"
        self.chips = self.count if kind == "cuda" else None
        self._meet()

    def _meet(self) -> None:
        self.is_leader = self.rank == 0
        self.hosts = len(set(self.from_all(zlib.crc32(socket.gethostname().encode()) // 2)))

    def from_all(self, number: int) -> list[int]:
        return list(self.joined(torch.tensor([number], device=self.device)).tolist())

    def joined(self, rows: Any) -> Any:
        """Those of all ranks, in order."""
        if self.count == 1:
            return rows
        parts = [torch.empty_like(rows) for _ in range(self.count)]
        distributed.all_gather(parts, rows.contiguous())
        return torch.cat(parts)

    def replicate(self, model: Any) -> Any:
        return torch.nn.parallel.DistributedDataParallel(model) if self.count > 1 else model

    def update(self, optimizer: Any) -> None:
        optimizer.step()

    def to_device(self, batches: Iterable[Any]) -> Iterable[Any]:
        """Of torch's DataLoader."""
        for batch in batches:
            yield {key: part.to(self.device, non_blocking=True) for key, part in batch.items()}


class XlaDevices(Devices):
    def __init__(self) -> None:
        import torch_xla
        from torch_xla import runtime
        from torch_xla.core import xla_model

        self._xla, self._model = torch_xla, xla_model
        self.device = torch_xla.device()
        self.rank, self.count = runtime.global_ordinal(), runtime.world_size()
        self.chip, self.chips = "cpu", None
        if runtime.device_type() == "TPU":
            self.chip = xla_model.xla_device_kind()
            cores = runtime.global_runtime_device_attributes()
            self.chips = len({tuple(core["coords"]) for core in cores})
        self._meet()

    def joined(self, rows: Any) -> Any:
        return rows if self.count == 1 else self._model.all_gather(rows)

    def replicate(self, model: Any) -> Any:
        if self.count > 1:  # Two ranks of one process draw from one generator.
            self._model.broadcast_master_param(model)
        return model

    def update(self, optimizer: Any) -> None:
        self._model.optimizer_step(optimizer)
        self._xla.sync()  # Here, so that it does not count as a wait for input.

    def to_device(self, batches: Iterable[Any]) -> Iterable[Any]:
        from torch_xla.distributed.parallel_loader import MpDeviceLoader

        yield from MpDeviceLoader(batches, self.device)


class Trainer:
    """`logits_of(model, batch)` runs the model."""

    def __init__(
        self, model: Any, logits_of: Callable[[Any, Any], Any], options: Options, devices: Devices
    ) -> None:
        self._model = model.to(devices.device)
        self._replica = devices.replicate(self._model)
        self._logits_of, self._options, self._devices = logits_of, options, devices
        self._optimizer = _optimizer(self._model, options)
        torch.manual_seed(options.seed * 2**20 + devices.rank)  # Each rank's own dropout.

    def step(self, batch: Any, learning_rate: float) -> Any:
        if not self._replica.training or not self._model.training:
            self._replica.train()
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate
        self._optimizer.zero_grad()
        loss = self._loss(self._logits(self._replica, batch), batch)
        loss.backward()
        self._devices.update(self._optimizer)
        return loss.detach()

    def predict(self, batches: Any, summary: Callable[[Any], Any]) -> tuple[Any, Any]:
        """The `summary` of each record's logits, and its label, from all ranks."""
        self._model.eval()
        with torch.no_grad():
            steps = [(summary(self._logits(self._model, b)), b["label"]) for b in batches]
        summaries, labels = batches.gather(steps)
        return summaries.numpy(), labels.numpy()

    def save(self) -> bytes:
        state = {"model": self._model.state_dict(), "optimizer": self._optimizer.state_dict()}
        torch.save(_on_cpu(state), file := io.BytesIO())
        return file.getvalue()

    def load(self, saved: bytes) -> None:
        state = torch.load(io.BytesIO(saved), weights_only=True)
        self._model.load_state_dict(state["model"])
        self._optimizer.load_state_dict(state["optimizer"])

    def _loss(self, logits: Any, batch: Any) -> Any:
        smoothing = self._options.label_smoothing
        return torch.nn.functional.cross_entropy(logits, batch["label"], label_smoothing=smoothing)

    def _logits(self, model: Any, batch: Any) -> Any:
        is_narrow = self._options.precision == "bfloat16"
        with torch.autocast(self._devices.device.type, torch.bfloat16, enabled=is_narrow):
            return self._logits_of(model, batch).float()


def _optimizer(model: Any, options: Options) -> Any:
    # Biases and normalization get no decay, and no trust ratio from LARS or LAMB.
    weights = [p for p in model.parameters() if p.ndim > 1]
    groups = [
        {"params": weights, "weight_decay": options.weight_decay, "always_adapt": True},
        {"params": [p for p in model.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    kinds: dict[str, Callable[[], Any]] = {
        "sgd": lambda: torch.optim.SGD(groups, momentum=0.9),
        "lars": lambda: timm.optim.Lars(groups, momentum=0.9),
        "adamw": lambda: torch.optim.AdamW(groups),
        "lamb": lambda: timm.optim.Lamb(groups),
    }
    return kinds[options.optimizer]()


def _on_cpu(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _on_cpu(part) for key, part in state.items()}
    return state.cpu() if isinstance(state, torch.Tensor) else state
