"""Runs a GPT recipe in processes of its own, with a small tokenizer."""

import contextlib
import time

import transformers

import checkpoints
from support import ROOT, Process, free_port, written
from tokenizer_families import MANUAL, library
from training import points

RUN = """
    import runpy
    _, sys.path[0], *sys.argv = sys.argv
    runpy.run_path(sys.argv[0], run_name="__main__")
"""


def flags_for(folder):
    """Two streams, of which one has several lanes."""
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=library("qwen"), eos_token="<|endoftext|>"
    )
    tokenizer.save_pretrained(folder / "tokenizer")
    lines = [line for text in MANUAL for line in text.splitlines() if line.strip()]
    for number in range(16):
        written(folder / f"manual-{number}.txt", "\n".join(lines[number::16]))
        written(
            folder / f"sums-{number}.txt",
            "".join(f"{number} + {n} = {number + n}\n" for n in range(99)),
        )
    data = folder / "manual-*.txt", "--blend", folder / "sums-*.txt", 0.25, "--lanes=2"
    sizes = (
        "--size=16",
        "--epochs=2",
        "--global-batch-size=8",
        "--steps-per-epoch=50",
        "--checkpoint-every=0",
    )
    return *data, *sizes, "--tokenizer", folder / "tokenizer"


@contextlib.contextmanager
def started(recipe, ranks, *flags, env=None):
    port, recipes = free_port(), ROOT / "recipes"
    shared = {
        "WORLD_SIZE": ranks,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": port,
        "OMP_NUM_THREADS": 1,
    }
    shared |= dict.fromkeys(
        ("JAX_COORDINATOR_ADDRESS", "JAX_COORDINATOR_BIND_ADDRESS"), f"127.0.0.1:{port}"
    ) | (env or {})
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(
                Process(RUN, recipes, recipes / recipe, *flags, env=shared | {"RANK": r})
            )
            for r in range(ranks)
        ]


def kill_after_a_checkpoint(recipe, out, *flags, env=None):
    """On two ranks. Gives the step."""
    with started(recipe, 2, *flags, "--out", out, env=env) as processes:
        while not list(out.glob("*.ckpt")):
            assert processes[0].poll() is None, processes[0].stderr.read()
            time.sleep(0.001)
        processes[0].kill()
    return checkpoints.load_newest(out).step


def losses(out):
    return {point["step"]: point["metrics"]["valid_loss"] for point in points(out)}
