"""Compares a model's logits on a packed row with those on each of its pieces alone."""

import contextlib
import inspect
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from infeed._check import batches
from infeed._check import trace as tracing
from infeed._check.trace import Trace
from infeed._core import structure

_MOST_PIECES = 3
_TOLERANCES = {"bfloat16": 4e-2, "float16": 5e-3}
_USUAL_TOLERANCE = 1e-4


class PackedRow(NamedTuple):
    row: int
    length: int
    pieces: list[slice]


def _to_numpy(array: Any) -> Any:
    return (
        array.detach().double().cpu().numpy()
        if hasattr(array, "detach")
        else np.asarray(array, float)
    )


def packed_row(batch: Any) -> PackedRow | None:
    """The row whose second piece is the longest, of those that have several."""
    found, longest = None, 0
    for name in ("segment_ids", "position_ids"):
        if not isinstance(batch, Mapping) or np.ndim(batch.get(name, 0)) != 2:
            continue
        for row, values in enumerate(_to_numpy(batch[name])):
            steps = np.diff(values)
            starts = np.flatnonzero(steps != 0 if name == "segment_ids" else steps <= 0) + 1
            pieces = list(
                itertools.starmap(slice, itertools.pairwise([0, *starts.tolist(), len(values)]))
            )
            ids = _to_numpy(batch.get("input_ids", batch[name])[row])
            pieces = [
                piece for piece in pieces if len(set(ids[piece])) > 1 or "input_ids" not in batch
            ]
            if len(pieces) > 1 and pieces[1].stop - pieces[1].start > longest:
                found, longest = (
                    PackedRow(row, len(values), pieces[:_MOST_PIECES]),
                    pieces[1].stop - pieces[1].start,
                )
        break
    return found


class ModelCall(NamedTuple):
    """`run(arguments)` gives the model's output."""

    run: Callable[[Any], Any]
    arguments: Any
    where: str
    model: Any = None


@contextlib.contextmanager
def catching_calls(batch: Any, calls: list[ModelCall]) -> Iterator[None]:
    """Adds how the block first calls a PyTorch module with the batch's ids."""
    torch = sys.modules.get("torch")
    if torch is None or "input_ids" not in batch:
        yield
        return
    ids, call = _to_numpy(batch["input_ids"]), torch.nn.Module._call_impl

    def watched(module: Any, *args: Any, **kwargs: Any) -> Any:
        given = [] if calls else batches.arrays_of((args, kwargs))
        if any(one.shape == ids.shape and np.array_equal(_to_numpy(one), ids) for one in given):
            inner = (
                module.module
                if isinstance(module, torch.nn.parallel.DistributedDataParallel)
                else module
            )
            where = tracing.users_line(tracing.stack())
            calls.append(
                ModelCall(lambda both: inner(*both[0], **both[1]), (args, kwargs), where, inner)
            )
        return call(module, *args, **kwargs)

    torch.nn.Module._call_impl = watched
    try:
        yield
    finally:
        torch.nn.Module._call_impl = call


def call_of(model: Callable[..., Any], batch: Any) -> ModelCall:
    """A PyTorch module takes the batch's items by name, and any other function the batch."""
    if "torch" not in sys.modules or not isinstance(model, sys.modules["torch"].nn.Module):
        return ModelCall(model, batch, "the model")
    return ModelCall(lambda both: model(*both[0], **both[1]), ((), dict(batch)), "the model", model)


@contextlib.contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """Without dropout or gradients."""
    if model is None:
        yield
        return
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with sys.modules["torch"].no_grad():
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def _logits(call: ModelCall, arguments: Any, length: int) -> tuple[Any, float] | None:
    """With the error that their type explains."""
    output = call.run(arguments)
    for array in batches.arrays_of(getattr(output, "logits", output)):
        if array.ndim == 3 and array.shape[:2] == (1, length):
            dtype = str(array.dtype).removeprefix("torch.")
            return _to_numpy(array[0]), _TOLERANCES.get(dtype, _USUAL_TOLERANCE)
    return None


def _cut(arguments: Any, packed: PackedRow, rows: int, piece: slice) -> Any:
    def cut(array: Any) -> Any:
        if not hasattr(array, "shape") or array.shape[0] not in (1, rows):
            return array
        row = min(packed.row, len(array) - 1)
        along = (piece if side == packed.length else slice(None) for side in array.shape[1:])
        return array[(slice(row, row + 1), *along)]

    return batches.map_columns(cut, arguments)


def _without_positions(call: ModelCall, arguments: Any) -> Any:
    """A model that can number the positions itself shows where they should start."""
    if call.model is None:
        return arguments
    own = inspect.signature(call.model.forward).parameters.get("position_ids")
    if own is None or own.default is not None:
        return arguments
    return arguments[0], {
        name: value for name, value in arguments[1].items() if name != "position_ids"
    }


def check_pieces(call: ModelCall, batch: Any, packed: PackedRow, trace: Trace) -> bool:
    """Gives whether the model has logits to compare."""
    rows = len(structure.leaves(batch)[0])
    with _evaluating(call.model):
        whole = _logits(call, _cut(call.arguments, packed, rows, slice(None)), packed.length)
        if whole is None:
            return False
        logits, tolerance = whole

        def error(piece: slice, arguments: Any) -> float:
            alone = _logits(call, arguments, piece.stop - piece.start)
            return (
                float(np.abs(alone[0] - logits[piece]).max() / np.abs(logits).max()) if alone else 0
            )

        alone = [(piece, _cut(call.arguments, packed, rows, piece)) for piece in packed.pieces]
        leak = max(error(piece, arguments) for piece, arguments in alone)
        first, arguments = alone[0]
        given, own = (
            _logits(call, one, first.stop - first.start)
            for one in (arguments, _without_positions(call, arguments))
        )
    shift = float(np.abs(given[0] - own[0]).max() / np.abs(logits).max()) if given and own else 0
    if leak > tolerance:
        trace.add(
            "packing",
            call.where,
            "The pieces of a packed row attend to each other: their logits differ from those of "
            f"each piece alone, by up to {leak:.2%} of the largest.",
            _fix_of_leak(call),
        )
    if shift > tolerance:
        trace.add(
            "packing",
            call.where,
            "The model numbers positions otherwise than position_ids does, so a piece's logits "
            f"differ from those of the piece alone, by up to {shift:.2%} of the largest.",
            "Give the field a position_offset. RoBERTa's positions start at 2.",
            about="positions",
        )
    return True


def _fix_of_leak(call: ModelCall) -> str:
    config: Any = getattr(call.model, "config", None)
    named = call.arguments[1] if call.model is not None else {}
    if not hasattr(config, "model_type") or "position_ids" not in named:
        return "Mask its attention by segment_ids or position_ids, or pass pack=False."
    if named.get("attention_mask") is not None:
        return "Give the model no attention_mask, so that it finds the pieces by position_ids."
    is_causal = getattr(call.model, "can_generate", bool)()
    if is_causal and named.get("use_cache", getattr(config, "use_cache", False)):
        return "Call the model with use_cache=False."
    return (
        f"This {config.model_type} model does not keep pieces apart by their position_ids. Pass "
        "pack=False and buckets, or use an attention that does, such as FlashAttention."
    )
