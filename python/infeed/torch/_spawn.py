import ctypes
import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any

import torch

from infeed._core import arguments, log
from infeed._core.errors import ConfigError, Error
from infeed._launch import ranks

_CUDA_SPOILT = (
    "CUDA's driver has started in this process, as torch.cuda.is_available() makes it do, so its "
    "forks cannot use the GPU. Restart the kernel, and call that only inside fn, or ask "
    "torch.cuda.device_count() instead."
)


def spawn(fn: Callable[..., Any], nprocs: int, *, args: Sequence[Any] = ()) -> list[Any]:
    """Runs `fn(rank, *args)` in `nprocs` forks of this process, and gives their results.

    `fn` may come from a notebook's cell, and may leave out `rank`. Each rank has torchrun's
    environment, so `init_process_group` needs no address. If one fails the others are ended, and
    `infeed.Error` has its traceback, or its signal and the memory figures.
    """
    if not 1 <= arguments.integer("nprocs", nprocs) <= 1024:
        raise arguments.refuse("nprocs", "from 1 to 1,024", nprocs)
    if torch.cuda.is_initialized():
        raise ConfigError(
            "CUDA has started in this process, so its forks cannot use it. "
            "Restart the kernel, and touch the GPU only inside fn."
        )
    spoilt = _has_cuda_driver_started()
    if spoilt:  # Ranks that stay on the CPU still work.
        log.warn(_CUDA_SPOILT)
    try:
        inspect.signature(fn).bind(0, *args)
        takes_rank = True
    except TypeError:
        takes_rank = False

    def call(rank: int) -> Any:
        torch.set_num_threads(1)  # As under torchrun. The parent's thread pool is gone in a fork.
        return fn(rank, *args) if takes_rank else fn(*args)

    try:
        return ranks.run(call, nprocs)
    except Error as error:
        if spoilt and "CUDA" in str(error):
            raise Error(f"{error}\n{_CUDA_SPOILT}") from None
        raise


def _has_cuda_driver_started() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(
        driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0
    )  # It fails before cuInit.
