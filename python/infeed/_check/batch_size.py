"""The search for the largest batch that fits."""

import contextlib
import gc
import re
import resource
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from infeed import _native
from infeed._check import batches
from infeed._check.rules import LANES, ROW_TILE
from infeed._core import arguments
from infeed._core.errors import ConfigError
from infeed._core.log import logger
from infeed._loading.loader import Loader

_OUT_OF_MEMORY = re.compile(
    r"out of memory|RESOURCE_EXHAUSTED|(can't|cannot|failed to) allocate memory|bad_alloc|"
    r"_ALLOC_FAILED",
    re.IGNORECASE,
)


def find_batch_size(
    step: Callable[[Any], Any],
    loader: Iterable[Any],
    *,
    multiple: int | None = None,
    largest: int = 65536,
) -> int:
    """The most rows for one device with which `step(batch)` does not run out of memory.

    Run it on the device in question. It repeats the rows of the loader's first batch, and runs
    real steps, so build the model anew afterwards.

    Args:
        multiple: Of which the answer is one. By default 128, or 8 where 128 rows do not fit.
        largest: Where the search stops.
    """
    small = ROW_TILE if multiple is None else arguments.integer("multiple", multiple)
    if not 1 <= small <= arguments.integer("largest", largest):
        raise ConfigError(f"multiple must be from 1 to largest, which is {largest}, not {small}.")
    is_stacked = isinstance(loader, Loader) and loader._state(0).stack > 1
    if is_stacked or getattr(loader, "_pmap", False):
        raise ConfigError("find_batch_size takes plain batches. Leave out stack and pmap.")
    batch = next(batches.endless(loader))
    if batches.rows_of_a_device(batch) is None:
        shapes = [list(array.shape) for array in batches.arrays_of(batch)]
        raise ConfigError(
            f"find_batch_size cannot tell the rows of a batch whose arrays are {shapes}. Give it "
            "arrays in tuples, dicts or dataclasses, each with the rows on its first axis."
        )

    def tried(rows: int) -> bool:
        failure = _failure_of(step, batch, rows)
        logger.info("A batch of %d %s.", rows, "does not fit" if failure else "fits")
        if failure and rows == small:
            raise ConfigError(
                f"Not even a batch of {small} fits ({failure}). Use bfloat16, smaller inputs or a "
                "smaller model, or pass multiple=1."
            )
        return not failure

    fits, fails = 0, largest + 1
    with _host_memory_limit():
        while True:
            is_large = multiple is None and fits >= LANES
            unit = LANES if is_large else small
            wanted = min(2 * fits, largest) if fails > largest else (fits + fails) // 2
            rows = max(wanted // unit * unit, fits + unit)
            if rows >= fails:
                return fits
            fits, fails = (rows, fails) if tried(rows) else (fits, rows)


def _failure_of(step: Callable[[Any], Any], batch: Any, rows: int) -> str | None:
    """The first line of the error, if it runs out of memory."""
    try:
        grown = batches.map_columns(lambda leaf: _repeated(leaf, rows), batch)
        for _ in range(2):  # Only the second meets the optimizer's state.
            _wait_for(step(grown))
    except (MemoryError, RuntimeError, ValueError) as error:
        if not isinstance(error, MemoryError) and not _OUT_OF_MEMORY.search(str(error)):
            raise
        failure = (str(error) or "out of memory").splitlines()[0][:200]
    else:
        return None
    grown = None
    gc.collect()  # The traceback's frames held the step's tensors.
    if _uses_cuda():
        sys.modules["torch"].cuda.empty_cache()
    return failure


def _repeated(leaf: Any, rows: int) -> Any:
    if isinstance(leaf, list | tuple):
        return type(leaf)(leaf[row % len(leaf)] for row in range(rows))
    sharding = getattr(leaf, "sharding", None)
    if sharding is None:
        return leaf[np.arange(rows) % len(leaf)]
    own = np.asarray(leaf.addressable_data(0))
    shape = (rows * len(leaf) // len(own), *leaf.shape[1:])
    part = own[np.arange(rows) % len(own)]
    return sys.modules["jax"].make_array_from_callback(shape, sharding, lambda _: part)


def _uses_cuda() -> bool:
    return "torch" in sys.modules and bool(sys.modules["torch"].cuda.is_initialized())


def _wait_for(result: Any) -> None:
    """Devices tell of a failure only when they are waited for."""
    if _uses_cuda():
        sys.modules["torch"].cuda.synchronize()
    if (xla := sys.modules.get("torch_xla")) and xla._XLAC._xla_runtime_is_initialized():
        xla.sync(wait=True)
    if (bridge := sys.modules.get("jax._src.xla_bridge")) and bridge.backends_are_initialized():
        jax = sys.modules["jax"]
        jax.block_until_ready(result)
        # The step may return nothing. A failed step's arrays raise whenever they are waited for.
        jax.block_until_ready([array for array in jax.live_arrays() if not array.is_ready()])


@contextlib.contextmanager
def _host_memory_limit() -> Iterator[None]:
    """Linux grants any amount and later kills. Under a limit, an allocation fails instead."""
    status = Path("/proc/self/status").read_text(errors="replace")
    taken = 1024 * int(status.partition("VmData:")[2].split()[0])
    limit = taken + int(0.8 * _native.available_memory())
    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(
        resource.RLIMIT_DATA, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard)
    )
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
