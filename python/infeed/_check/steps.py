"""Runs the steps under the watchers."""

import contextlib
import dataclasses
import importlib
import itertools
import sys
from collections.abc import Callable, Iterable, Sized
from typing import Any

from infeed import _native
from infeed._check import batches, packing, rules
from infeed._check.findings import Findings
from infeed._check.trace import Trace
from infeed._core import arguments, chips
from infeed._core.errors import ConfigError
from infeed._loading.loader import Loader

_WORST_FIRST = (
    "packing",
    "memory",
    "recompile",
    "fallback",
    "eager",
    "sync",
    "precision",
    "padding",
)


def check(
    step: Callable[[Any], Any],
    loader: Iterable[Any],
    *,
    chip: str = "v5e",
    precision: str | None = None,
    memory: str | None = None,
    steps: int = 5,
    model: Callable[..., Any] | None = None,
) -> Findings:
    """Runs `step(batch)` a few times, and prints what would be slow or fail on a TPU, worst first.

    It needs no TPU, and prints nothing for a clean step. The steps are real ones, so they change
    the model. An infeed loader keeps its position.

    Args:
        step: In PyTorch or JAX. It is given one device's batch, or JAX's global one.
        loader: An infeed loader, or any other batches.
        chip: The kind of TPU.
        precision: "bfloat16" or "float32". By default bfloat16 is taken to be meant if any
            tensor has it.
        memory: What a device may use, such as "12GiB". By default all that the chip has.
        model: A function from a batch to its logits, which are compared on a packed row and on its
            pieces. A PyTorch module that the step calls is found without it.
    """
    tpu = _tpu(chip, memory)
    meant = None if precision is None else str(precision).removeprefix("torch.")
    if meant not in (None, "bfloat16", "float32"):
        raise arguments.refuse("precision", "'bfloat16' or 'float32'", precision)
    if not callable(step):
        raise arguments.refuse("step", "a function of a batch", step)
    if arguments.integer("steps", steps) < 3:
        raise arguments.refuse("steps", "3 or more, so that a recompile can show", steps)

    trace, watchers, rows = Trace(), [], None
    seen: list[tuple[Any, packing.PackedRow]] = []
    for number, batch in enumerate(itertools.islice(batches.endless(loader), steps)):
        if not seen and (packed := packing.packed_row(batch)):
            seen.append((batch, packed))
        if number == 0:
            watchers = _watchers(batch, trace)
            rows = batches.rows_of_a_device(batch, _batch_axis(loader))
        with contextlib.ExitStack() as watching:
            for watcher in watchers:
                watching.enter_context(watcher.watch(number, batch))
            step(batch)
    if not [watcher for watcher in watchers if watcher.finish()]:
        raise ConfigError(
            "check() saw the step run nothing in PyTorch or JAX. Give it a function that takes "
            "a batch and trains on it, in this thread. In JAX it must call the jitted function, "
            "not one that is compiled ahead of time."
        )

    unchecked = _check_packing(step, seen, model, trace)
    _check_last_batch(loader, trace)
    if meant == "bfloat16" or (meant is None and trace.has_bfloat16):
        rules.check_precision(trace)
    rules.check_float64(trace)
    rules.check_padding(trace, tpu, rows)
    summary = rules.check_memory(trace, tpu) + unchecked
    ranked = sorted(trace.findings.values(), key=lambda finding: _WORST_FIRST.index(finding.kind))
    findings = Findings(ranked, trace.memory_bytes, summary)
    if findings:
        print(*findings, repr(findings), sep="\n\n")
    return findings


def _check_packing(
    step: Callable[[Any], Any], seen: list[tuple[Any, packing.PackedRow]], model: Any, trace: Trace
) -> str:
    """Gives what to add to the summary."""
    for batch, packed in seen:
        calls = [] if model is None else [packing.call_of(model, batch)]
        if not calls:
            with packing.catching_calls(batch, calls):
                step(batch)
        if not calls or not packing.check_pieces(calls[0], batch, packed, trace):
            return " Packed rows were not compared. Pass model=, a function of a batch to logits."
    return ""


def _tpu(name: str, memory: str | None) -> chips.Chip:
    """It takes a slice's name too."""
    chip = chips.find(arguments.text("chip", name).partition("-")[0])
    if chip is None or chip.matrix_width is None:
        tpus = [chip.name for chip in chips.known() if chip.matrix_width]
        raise arguments.refuse("chip", f"one of {', '.join(tpus)}", name)
    if memory is None:
        return chip
    size = _native.parse_size(arguments.text("memory", memory))
    return dataclasses.replace(chip, memory_gb=size * chip.cores / 2**30)


def _watchers(batch: Any, trace: Trace) -> list[Any]:
    """NumPy's batches may be for either framework."""
    imported = [name for name in ("torch", "jax") if name in sys.modules]
    arrays = {"torch": "Tensor", "jax": "Array"}
    leaves = batches.arrays_of(batch)
    owners = [
        name
        for name in imported
        if any(isinstance(leaf, getattr(sys.modules[name], arrays[name])) for leaf in leaves)
    ]
    modules = [importlib.import_module(f"infeed._check.in_{name}") for name in owners or imported]
    return [module.Watcher(trace) for module in modules]


def _batch_axis(loader: Any) -> int:
    if not isinstance(loader, Loader):
        return 0
    return int(loader._state(0).stack > 1) + getattr(loader, "_pmap", False)


def _check_last_batch(loader: Any, trace: Trace) -> None:
    """It comes too late in the epoch for the steps to meet it."""
    if isinstance(loader, Loader):
        state = loader._state(0)
        records = state.records if state.last.name == "short" else 0
        rows, fix = state.global_batch_size, "Add a Valid() field, or pass last='pad'."
        sizes = {shape[state.stack > 1] for shape in loader.shapes}
        if (state.parts or len(sizes) > 1) and state.last.name == "short":
            records = 0
            message = (
                f"The last batch may have fewer than {rows} rows, and then all compiles again."
            )
            trace.add("recompile", "the loader", message, fix)
    elif getattr(loader, "drop_last", True) is False and isinstance(loader.sampler, Sized):
        records, rows, fix = len(loader.sampler), loader.batch_size or 1, "Pass drop_last=True."
    else:
        return
    if records > rows and records % rows:
        message = f"The last batch has {records % rows} rows, not {rows}, so all compiles again."
        trace.add("recompile", "the loader", message, fix)
