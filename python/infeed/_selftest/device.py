"""What the checks need of a framework."""

import abc
from collections.abc import Callable, Iterator
from typing import Any

import infeed
from infeed._device.device_loader import DeviceLoader
from infeed._selftest.workload import Workload


class Device(abc.ABC):
    """One accelerator, or all that a framework drives together, or the CPU."""

    name: str
    is_cpu: bool
    chips = 1
    """That share each batch."""
    memory_gib: float = 16
    """Of each."""

    @abc.abstractmethod
    def loader(self, data: infeed.Dataset, fields: Any, **options: Any) -> DeviceLoader: ...

    @abc.abstractmethod
    def copy_after_work(self, array: Any, products: int) -> Any:
        """Queues that many matrix products and then a copy of `array`. It waits for neither."""

    @abc.abstractmethod
    def wait(self, array: Any) -> None:
        """Until the device has made it."""

    @abc.abstractmethod
    def to_numpy(self, array: Any) -> Any: ...

    @abc.abstractmethod
    def resnet_step(self) -> Callable[[Any, Any], Any]:
        """Gives a function that trains on uint8 NHWC images and labels, and returns the loss."""

    @abc.abstractmethod
    def peer_batches(self, workload: Workload, rows: int) -> Iterator[Any] | str:
        """The same work from torch's DataLoader without end, or why there is none."""
