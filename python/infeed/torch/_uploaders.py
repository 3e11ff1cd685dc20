"""The ways of a step's arrays to each kind of device."""

from typing import Any

import numpy as np
import torch

from infeed._core import extras
from infeed._core.errors import ConfigError
from infeed._device.scaling import Scaling
from infeed._device.uploader import Uploader

Images = dict[int, Scaling | None]


def to_tensor(array: Any) -> Any:
    """Without a copy."""
    if array.dtype.kind == "V":  # ml_dtypes' bfloat16, which torch does not know.
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


class TorchUploader(Uploader):
    """For the CPU, and any device that has no way of its own."""

    def __init__(self, device: Any, images: Images, channels_last: bool) -> None:
        self.device = device
        self.copies = device.type != "cpu" or any(images.values())
        self._turned = list(images) if channels_last else []
        self._scalings = {
            index: (
                *(torch.from_numpy(part).to(device) for part in scaling[:2]),
                getattr(torch, scaling.dtype),
            )
            for index, scaling in images.items()
            if scaling is not None
        }

    def upload(self, arrays: list[Any]) -> Any:
        tensors = list(map(to_tensor, arrays))
        return self._finished(
            [tensor.to(self.device) for tensor in tensors] if self.copies else tensors
        )

    def _finished(self, tensors: list[Any]) -> list[Any]:
        for index, (scale, bias, dtype) in self._scalings.items():
            tensors[index] = torch.addcmul(bias, tensors[index].float(), scale).to(dtype)
        for index in self._turned:
            tensors[index] = tensors[index].movedim(-1, -3)
        return tensors


class CudaUploader(TorchUploader):
    """Copies on a stream of its own, so that the next batches arrive while this one is in use."""

    def __init__(self, device: Any, images: Images, channels_last: bool) -> None:
        super().__init__(device, images, channels_last)
        self._stream = torch.cuda.Stream(device)
        self._stream.wait_stream(torch.cuda.current_stream(device))  # For the scalings.

    def upload(self, arrays: list[Any]) -> Any:
        # torch reuses a pinned buffer only once the copies from it have ended.
        with torch.cuda.device(self.device), torch.cuda.stream(self._stream):
            pinned = [to_tensor(array).pin_memory() for array in arrays]
            tensors = self._finished(
                [tensor.to(self.device, non_blocking=True) for tensor in pinned]
            )
            return tensors, self._stream.record_event()

    def receive(self, uploaded: Any) -> list[Any]:
        tensors, arrived = uploaded
        stream = torch.cuda.current_stream(self.device)
        stream.wait_event(arrived)
        for tensor in tensors:
            tensor.record_stream(stream)  # Or the copy stream could reuse its memory too soon.
        return list(tensors)


class XlaUploader(TorchUploader):
    """An upload copies its tensors at once. What is traced must be on the consumer's thread."""

    def __init__(self, images: Images, channels_last: bool, shardings: "Shardings | None") -> None:
        self._xla = extras.require("torch_xla", "An XLA device")
        self._model = extras.require("torch_xla.core.xla_model", "An XLA device")
        self._shardings = shardings
        super().__init__(self._xla.device(), images, channels_last)

    def upload(self, arrays: list[Any]) -> Any:
        tensors = list(map(to_tensor, arrays))
        if self._shardings is None:
            return self._model.send_cpu_data_to_device(tensors, self.device)
        return [self._sharded(tensor, self._shardings.of(tensor.ndim)) for tensor in tensors]

    def _sharded(self, tensor: Any, spec: Any) -> Any:
        if spec.minibatch:
            return self._model.send_cpu_data_to_device(tensor, self.device, spec)[0]
        # The call above fails for a tensor that has fewer dimensions than the mesh.
        spec.apply(sharded := tensor.to(self.device))
        return sharded

    def receive(self, uploaded: Any) -> list[Any]:
        return self._finished(list(uploaded))

    def end_step(self) -> None:
        self._xla.sync()


class Shardings:
    """Under SPMD every tensor's rows are sharded alike, and a host uploads only its own."""

    def __init__(self, given: Any, stacked: bool) -> None:
        self._spmd = extras.require("torch_xla.distributed.spmd", "input_sharding")
        runtime = extras.require("torch_xla.runtime", "input_sharding")
        if not isinstance(given, self._spmd.Mesh | self._spmd.ShardingSpec):
            raise ConfigError(f"input_sharding must be a Mesh or a ShardingSpec, not {given!r}.")
        if not runtime.is_spmd():
            raise ConfigError("input_sharding needs SPMD. Call torch_xla.runtime.use_spmd() first.")
        self._mesh = getattr(given, "mesh", given)
        self._spec = tuple(getattr(given, "partition_spec", (0,)))
        self._above = (None,) * stacked
        self.minibatch = runtime.process_count() > 1
        axes = self._spec[0] if isinstance(self._spec[0], tuple) else (self._spec[0],)
        names = list(self._mesh.axis_names or ())
        sizes = [
            self._mesh.mesh_shape[names.index(axis) if axis in names else axis]
            for axis in axes
            if axis is not None
        ]
        self.row_shards = int(np.prod(sizes))
        if self.minibatch and (stacked or self.row_shards != self._mesh.size()):
            raise ConfigError(
                "On several hosts, torch_xla takes only rows that are sharded over the whole "
                "mesh, and no stack."
            )

    def of(self, dimensions: int) -> Any:
        own = dimensions - len(self._above)
        spec = self._spec if len(self._spec) == own else self._spec[:1] + (None,) * (own - 1)
        return self._spmd.ShardingSpec(self._mesh, self._above + spec, self.minibatch)
