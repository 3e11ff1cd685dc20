"""Ranks that are forked, and a real Jupyter kernel."""

import ctypes
import multiprocessing
import os
import signal
import textwrap
import time

import pytest
import torch
from jupyter_client.manager import run_kernel

import infeed
from support import child_environment, numbered


def test_a_metric_over_eight_ranks_is_that_of_one():
    loader = infeed.torch.Loader(numbered(1001), infeed.Image(), global_batch_size=64, last="pad")

    def brightness():
        return loader.gather([images.float().mean((1, 2, 3)) for images in loader])

    def on_rank():
        torch.distributed.init_process_group("gloo")
        return loader.batch_size, brightness()

    expected = brightness()
    for batch_size, found in infeed.torch.spawn(on_rank, 8):
        assert (batch_size, torch.equal(found, expected)) == (8, True)
    with pytest.raises(infeed.Error, match="init_process_group"):
        infeed.torch.spawn(brightness, 2)


def hoard_and_be_killed():
    hoard = b"x" * (300 << 20)
    time.sleep(0.3)
    os.kill(os.getpid(), signal.SIGKILL)
    return hoard


@pytest.mark.parametrize(
    ("fail", "report"),
    [
        (lambda: 1 / 0, r"raised an exception.*<lambda>.*ZeroDivisionError"),
        (lambda: ctypes.string_at(0), r"was killed by SIGSEGV.*in string_at"),
        (lambda: os._exit(3), "exited with the status 3"),
        (hoard_and_be_killed, r"was killed by SIGKILL.*used up to [\d,]{3,} MiB.*available"),
    ],
)
def test_a_rank_that_dies_is_explained_and_the_others_are_ended(fail, report):
    def work(rank):
        torch.distributed.init_process_group("gloo")
        torch.distributed.barrier()
        {0: torch.distributed.barrier, 1: fail, 2: signal.pause}[rank]()

    with pytest.raises(infeed.Error, match=f"(?s)Rank 1 of 3 {report}"):
        infeed.torch.spawn(work, 3)
    assert multiprocessing.active_children() == []


def test_cells_can_be_run_again_interrupted_and_forked():
    with run_kernel(env=child_environment()) as kernel:

        def cell(code):
            """Gives what it printed and the name of what it raised."""
            shown = []

            def note(message):
                content = message["content"]
                shown.append(content.get("text", content.get("ename", "")))
                if "interrupt me" in shown[-1]:
                    os.kill(kernel.parent.provisioner.pid, signal.SIGINT)

            kernel.execute_interactive(textwrap.dedent(code), output_hook=note, timeout=120)
            return "".join(shown).replace("interrupt me", "").split()

        build = """
            import gc, multiprocessing, threading, time, infeed
            from support import numbered
            gate = threading.Event()
            gate.set()
            number = infeed.Apply(lambda record, _: gate.wait() and record["number"])
            loader = infeed.torch.Loader(
                numbered(64), (infeed.Image(dtype="float32"), number),
                batch_size=2, last="pad", normalize_on_device=True,
            )
            print(sum(len(numbers) for _, numbers in loader))
        """
        for _ in range(3):
            assert cell(build) == ["64"]
        assert cell("gate.clear(); print('interrupt me', flush=True); list(loader)") == [
            "KeyboardInterrupt"
        ]
        assert cell("gate.set(); print(len(list(loader)))") == ["32"]
        assert cell("print(*infeed.torch.spawn(lambda: int(next(iter(loader))[1][0]), 2))")[
            -2:
        ] == ["0", "2"]
        waits = """
            def wait(rank):
                rank or print("interrupt me", flush=True) or time.sleep(999)
            infeed.torch.spawn(wait, 2)
        """
        assert cell(waits)[-1] == "KeyboardInterrupt"
        assert cell("print(len(multiprocessing.active_children()))") == ["0"]
