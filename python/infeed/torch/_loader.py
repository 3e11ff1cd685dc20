import dataclasses
import sys
from typing import Any

import numpy as np
import torch

from infeed._core import arguments, extras, structure
from infeed._core.errors import ConfigError
from infeed._data.blend import Data
from infeed._device import device_loader
from infeed._device.uploader import Uploader
from infeed.torch import _uploaders


class Loader(device_loader.DeviceLoader):
    """An `infeed.Loader` whose batches are tensors, already on their device.

    Args:
        device: By default the CPU, where nothing is copied. "cuda" or "xla" is the current one
            when a process takes its first batch. On XLA, asking for a batch ends the step before.
        channels_last: Images are `[batch, channels, height, width]` in that memory format.
        input_sharding: For XLA's SPMD: a `Mesh`, whose first axis shards the rows, or a
            `ShardingSpec`, whose first entry does so for the tensors that it does not fit.
        normalize_on_device: Sends bytes, and makes the floats on the device.
        prefetch: How many steps are copied ahead.
    """

    def __init__(
        self,
        data: Data,
        fields: Any,
        *,
        device: Any = None,
        channels_last: bool = False,
        input_sharding: Any = None,
        **options: Any,
    ) -> None:
        self.device = _checked_device(
            "xla" if device is None and input_sharding is not None else device
        )
        self._channels_last = arguments.flag("channels_last", channels_last)
        self._input_sharding = input_sharding
        if input_sharding is not None and self.device.type != "xla":
            raise ConfigError(f"input_sharding is for XLA, not for {self.device}. Leave it out.")
        if channels_last:
            fields = device_loader.map_images(
                lambda image: dataclasses.replace(image, layout="NHWC"), fields
            )
        super().__init__(data, fields, **options)
        self._shardings()

    def gather(self, outputs: Any, *, fill: float | None = None) -> Any:
        """The last epoch's outputs from all ranks, on the CPU, in record order and without padding.

        `outputs` has one item for each step: a tensor with a value for each row, or a tuple or
        dict of such. Every rank must call it. A record that was skipped leaves a gap, which is
        closed with a warning, or else holds `fill`. That, or 0, also pads the rows of short
        buckets.
        """
        outputs, seen = self._rows_of(outputs)
        shardings = self._shardings()
        is_global = shardings is not None and shardings.minibatch
        if is_global:
            seen = list(map(self._records_of_all_hosts, seen))
        columns = zip(*map(structure.leaves, outputs), strict=True)
        own = [
            _joined([_flat_rows(part, rows) for part, rows in zip(column, seen, strict=True)], fill)
            for column in columns
        ]
        own.append(torch.from_numpy(np.concatenate([rows.ravel() for rows in seen])))
        parts = [own] if is_global else self._from_all_ranks(own)
        *joined, records = map(torch.cat, zip(*parts, strict=True))
        order = torch.from_numpy(self._record_order(records.numpy(), fill))
        return structure.map_leaves(
            lambda _: device_loader.put_in_order(joined.pop(0), order, fill), outputs[0]
        )

    def gather_state(self, step: int | None = None) -> dict[str, Any]:
        """The state of all ranks together, the same on each. Every rank must call it."""
        return self._whole_state(step, lambda own: self._from_all_ranks(own, "gather_state"))

    def _records_of_all_hosts(self, own: Any) -> Any:
        """Under SPMD an output has the rows of all hosts, in the order of the mesh's devices.

        A host's devices need not be neighbours there, so the records go the way that the rows went.
        """
        [uploaded] = self._current_prefetcher().uploader.upload([own])
        return uploaded.cpu().numpy()

    def _from_all_ranks(self, own: Any, user: str = "gather") -> Any:
        if self.world_size == 1:
            return [own]
        distributed = torch.distributed
        if distributed.is_available() and distributed.is_initialized():
            backend = distributed.get_backend()
            if backend != "xla":
                # TorchTPU's backend is for tensors on the chips, and these are on the CPU.
                group = distributed.new_group(backend="gloo") if backend == "tpu_dist" else None
                parts: list[Any] = [None] * distributed.get_world_size()
                distributed.all_gather_object(parts, own, group)
                if group is not None:
                    distributed.destroy_process_group(group)
                return parts
        if "torch_xla" in sys.modules and self._input_sharding is None:
            model = extras.require("torch_xla.core.xla_model", "XLA")
            parts = model.mesh_reduce("infeed.gather", own, list)
            if len(parts) >= self.world_size:
                return parts
        raise ConfigError(
            f"{user}() cannot reach the other {self.world_size - 1} ranks. "
            "Call torch.distributed.init_process_group() first."
        )

    def _shardings(self) -> _uploaders.Shardings | None:
        if self._input_sharding is None:
            return None
        shardings = _uploaders.Shardings(self._input_sharding, self._binding.options["stack"] > 1)
        self._check_divides(shardings.row_shards)
        return shardings

    def _make_uploader(self, images: _uploaders.Images) -> Uploader:
        if self.device.type == "xla":
            return _uploaders.XlaUploader(images, self._channels_last, self._shardings())
        if self.device.type == "cuda":
            index = torch.cuda.current_device() if self.device.index is None else self.device.index
            return _uploaders.CudaUploader(torch.device("cuda", index), images, self._channels_last)
        return _uploaders.TorchUploader(self.device, images, self._channels_last)


def _flat_rows(output: Any, rows: Any) -> Any:
    tensor = torch.as_tensor(output).detach().cpu()
    device_loader.check_has_rows(tensor.shape, rows.shape)
    return tensor.flatten(0, rows.ndim - 1)


def _joined(parts: list[Any], fill: float | None) -> Any:
    for number, widths in enumerate(device_loader.widths_to_pad(parts)):
        if any(widths):
            sides = [side for width in reversed(widths) for side in (0, width)]
            parts[number] = torch.nn.functional.pad(parts[number], sides, value=fill or 0)
    return torch.cat(parts)


def _device_count(kind: str) -> int:
    accelerator = getattr(torch, "accelerator", None)  # From torch 2.6 on.
    current = accelerator and accelerator.current_accelerator()
    if kind != "cuda" and accelerator and current and current.type == kind:
        return int(accelerator.device_count())
    return int(getattr(getattr(torch, kind, None), "device_count", int)())


def _checked_device(given: Any) -> Any:
    """It starts no device, since ranks may yet be forked from this process."""
    try:
        device = (
            torch.device("cuda", given) if isinstance(given, int) else torch.device(given or "cpu")
        )
    except (RuntimeError, TypeError):
        raise arguments.refuse(
            "device",
            "'cpu', 'cuda', 'xla' (for a TPU), 'tpu' (once TorchTPU is installed) or "
            "another of torch's",
            given,
        ) from None
    if device.type == "xla":
        extras.require("torch_xla", "An XLA device")
    elif device.type not in ("cpu", "meta"):
        count = _device_count(device.type)
        if (device.index or 0) >= count:
            raise ConfigError(
                f"There is no device {device}: torch finds {count} of its kind. "
                "Check the driver and torch's build, or pass device='cpu'."
            )
    return device
