"""The self-test's devices in PyTorch: CUDA, TorchTPU, torch_xla or the CPU."""

import importlib.util
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

import infeed.torch
from infeed import _native
from infeed._core import extras
from infeed._device.device_loader import DeviceLoader
from infeed._selftest import resnet
from infeed._selftest.device import Device
from infeed._selftest.workload import Workload


def _layer(shape: resnet.Convolution) -> list[Any]:
    return [nn.Conv2d(*shape, padding=shape.side // 2, bias=False), nn.BatchNorm2d(shape.outputs)]


class _Block(nn.Module):
    def __init__(self, main: list[resnet.Convolution], shortcut: list[resnet.Convolution]) -> None:
        super().__init__()
        layers = [part for shape in main for part in (*_layer(shape), nn.ReLU(inplace=True))]
        self.main = nn.Sequential(*layers[:-1])
        self.shortcut = nn.Sequential(*(part for shape in shortcut for part in _layer(shape)))

    def forward(self, features: Any) -> Any:
        return (self.main(features) + self.shortcut(features)).relu_()


def resnet50() -> Any:
    return nn.Sequential(
        *_layer(resnet.STEM),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1),
        *(_Block(*block) for block in resnet.blocks()),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(resnet.FEATURES, resnet.CLASSES),
    )


class TorchDevice(Device):
    def __init__(self, device: Any) -> None:
        self._device, self.name, self.is_cpu = device, f"torch on {device}", device.type == "cpu"
        self._dtype = torch.float32 if self.is_cpu else torch.bfloat16
        self._xla = extras.require("torch_xla", "An XLA device") if device.type == "xla" else None
        if self._xla is not None:
            kind = self._xla.runtime.device_type()
            self.name, self.is_cpu = f"torch_xla on {kind}", kind == "CPU"
        elif device.type == "cuda":
            properties = torch.cuda.get_device_properties(device)
            self.name += f", {properties.name}"
            self.memory_gib = properties.total_memory / 2**30
            self._dtype = torch.bfloat16 if properties.major >= 8 else torch.float16
            torch.backends.cudnn.benchmark = True
        self._matrix = torch.eye(256 if self.is_cpu else 4096, dtype=self._dtype).to(device)

    def loader(self, data: infeed.Dataset, fields: Any, **options: Any) -> DeviceLoader:
        return infeed.torch.Loader(data, fields, device=self._device, **options)

    def copy_after_work(self, array: Any, products: int) -> Any:
        product = self._matrix
        for _ in range(products):
            product = product @ self._matrix
        return self._with_event(array * product[0, 0].to(array.dtype))  # That is 1.

    def _with_event(self, tensor: Any) -> Any:
        if tensor.is_cuda:
            tensor.made = torch.cuda.current_stream(self._device).record_event()
        return tensor

    def wait(self, array: Any) -> None:
        if array.is_cuda:
            array.made.synchronize()
        elif self._xla is not None:
            self._xla.sync(wait=True)
        else:
            array.flatten()[:1].cpu()

    def to_numpy(self, array: Any) -> Any:
        return array.cpu().numpy()

    def resnet_step(self) -> Callable[[Any, Any], Any]:
        model = resnet50().to(self._device, self._dtype)
        if self._device.type == "cuda":
            model = model.to(memory_format=torch.channels_last)
        optimizer = torch.optim.SGD(model.parameters(), 0.001, 0.9)

        def step(images: Any, labels: Any) -> Any:
            optimizer.zero_grad()
            logits = model(images.permute(0, 3, 1, 2).to(self._dtype) / 255)
            loss = nn.functional.cross_entropy(logits.float(), labels)
            loss.backward()
            optimizer.step()
            return self._with_event(loss.detach())

        return step

    def peer_batches(self, workload: Workload, rows: int) -> Iterator[Any] | str:
        if importlib.util.find_spec("PIL") is None:
            return "it needs Pillow, which is not installed"
        return self._peer_batches(workload, rows)

    def _peer_batches(self, workload: Workload, rows: int) -> Iterator[Any]:
        from infeed._selftest.pillow_peer import Photos

        photos, is_cuda = Photos(workload.folder, workload.side), self._device.type == "cuda"
        workers = min(_native.usable_cores(), 32)
        loader = torch.utils.data.DataLoader(
            photos,
            rows,
            sampler=torch.utils.data.RandomSampler(photos, True, 2**40),  # No epoch ends.
            num_workers=workers,
            pin_memory=is_cuda,
            multiprocessing_context="fork",
        )
        batches = iter(loader)
        for _ in range(2 * workers):  # So that the workers' start is not timed.
            next(batches)
        for batch in batches:
            if self._xla is not None:
                self._xla.sync()
            yield [part.to(self._device, non_blocking=is_cuda) for part in batch]


def devices() -> list[Device]:
    if torch.cuda.is_available():
        return [TorchDevice(torch.device("cuda", n)) for n in range(torch.cuda.device_count())]
    accelerator = hasattr(torch, "accelerator") and torch.accelerator.current_accelerator()
    if accelerator and accelerator.type not in ("cuda", "xla") and torch.accelerator.device_count():
        return [TorchDevice(accelerator)]
    if importlib.util.find_spec("torch_xla") is not None:
        return [TorchDevice(extras.require("torch_xla", "An XLA device").device())]
    return [TorchDevice(torch.device("cpu"))]
