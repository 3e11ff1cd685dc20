"""The process of one rank: `python -m infeed.pod._rank FOLDER FRAMEWORK`."""

import contextlib
import faulthandler
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from infeed._core import extras
from infeed.pod import _driver_main


def _backend(torch: Any) -> str:
    if torch.cuda.is_available():
        return "nccl"
    accelerator = hasattr(torch, "accelerator") and torch.accelerator.current_accelerator()
    is_tpu = accelerator and accelerator.type == "tpu" and torch.accelerator.device_count() > 0
    # TorchTPU's ranks find each other's chips by this, which its own launcher sets.
    return "tpu_dist" if is_tpu and "TORCH_TPU_SLICEBUILDER_ADDRESSES" in os.environ else "gloo"


@contextlib.contextmanager
def _joined(framework: str) -> Iterator[None]:
    """It leaves the job in good order only after success: after a failure that would hang."""
    rank, world_size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    if framework == "jax":
        jax = extras.require("jax", "framework='jax'")
        address = os.environ["JAX_COORDINATOR_ADDRESS"]
        shares_host = os.environ["LOCAL_WORLD_SIZE"] != "1"
        jax.distributed.initialize(
            address,
            world_size,
            rank,
            [int(os.environ["LOCAL_RANK"])] if shares_host else None,
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,
        )
        yield
        jax.distributed.shutdown()
    elif framework == "torch":
        torch = extras.require("torch", "framework='torch'")
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        torch.distributed.init_process_group(_backend(torch))
        yield
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
    else:
        yield


def _leave(path: Path, content: bytes) -> None:
    path.with_suffix(".draft").write_bytes(content)
    path.with_suffix(".draft").replace(path)


def main(folder: Path, framework: str) -> None:
    from ray import cloudpickle

    own = folder / os.environ["RANK"]
    faulthandler.enable(own.with_suffix(".crash").open("w"), all_threads=False)
    try:
        with _joined(framework):
            result = None
            try:
                result = _driver_main.load_call(folder / "call")()
            except SystemExit as request:
                if request.code:
                    raise
            _leave(own.with_suffix(".result"), cloudpickle.dumps(result))
    except BaseException as error:
        told = traceback.format_exc(limit=0 if isinstance(error, SystemExit) else None)
        _leave(own.with_suffix(".failure"), told.encode(errors="replace"))
        sys.stdout.flush()
        os._exit(1)  # A framework's handlers at exit would wait for the other ranks.


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
