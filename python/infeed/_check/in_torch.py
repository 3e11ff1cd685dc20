"""Watches a PyTorch step op by op, on any device, and tells what torch_xla would make of it."""

import contextlib
import dataclasses
import itertools
import math
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from infeed._check import batches
from infeed._check import trace as tracing
from infeed._check.trace import Operation, Product, Trace

FALLBACKS = frozenset(Path(__file__).with_name("xla_fallbacks.txt").read_text().split())
_READS = {
    "__array__": "Turning a tensor into an array",
    "__format__": "Printing a tensor",
    "__repr__": "Printing a tensor",
    "cpu": "cpu()",
    "numpy": "numpy()",
    "tolist": "tolist()",
}
_VALUE_READS = ("_local_scalar_dense", "equal", "is_nonzero")
_SHAPED_BY_VALUES = ("nonzero", "masked_select")


@dataclasses.dataclass
class _Buffer:
    """Memory that would be on the chip: the batch, the weights, and all that is made of them."""

    size: int
    widened_at: str | None = None


class _Functions(TorchFunctionMode):
    """Sees the calls of the user, of which some reach no operator on the CPU."""

    def __init__(self, watcher: "Watcher") -> None:
        super().__init__()
        self._watcher = watcher

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._watcher.call(func, args, kwargs or {})


class _Operators(TorchDispatchMode):
    def __init__(self, watcher: "Watcher") -> None:
        super().__init__()
        self._watcher = watcher

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            result = func(*args, **kwargs or {})
            self._watcher.note(func, args, kwargs or {}, result)
        return result


class Watcher:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._programs: list[list[Operation]] = []
        self._lock = threading.RLock()  # Backward passes and finalizers may be on other threads.
        self._buffers: dict[int, _Buffer] = {}
        self._bytes = self._most_bytes = 0
        self._addresses: set[int] = set()
        self._checks_on_cpu_only = False

    @contextlib.contextmanager
    def watch(self, number: int, batch: Any) -> Iterator[None]:
        self._programs.append([])
        leaves = batches.arrays_of(batch)
        self._addresses = {leaf.ctypes.data for leaf in leaves if isinstance(leaf, np.ndarray)}
        for tensor in _tensors(leaves):
            self._adopt(tensor)
        with _narrow_attention(), _Functions(self), _Operators(self):
            yield

    def finish(self) -> bool:
        """Gives whether it saw anything."""
        self._trace.memory_bytes += self._most_bytes
        later = self._programs[1:]  # The first step also makes the optimizer's state.
        names = [tuple(operation.name for operation in program) for program in later]
        # A few programs in turn, as under gradient accumulation, each compile only once.
        always_new = len(set(names)) == len(later) > 2
        for one, other in itertools.combinations(range(len(later)), 2):
            comparable = always_new or names[one] == names[other]
            if comparable and (change := tracing.first_change(later[one], later[other])):
                self._trace.add_recompile(*change)
                break
        return any(self._programs)

    def call(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = getattr(func, "__name__", "")
        if name in _READS and self._buffer_of(args[0]):
            self._add_sync(tracing.users_line(tracing.stack()), _READS[name])
        # Only on the CPU does it read its indices, to check them.
        self._checks_on_cpu_only = name == "one_hot" and (
            kwargs.get("num_classes", args[1] if len(args) > 1 else -1) != -1
        )
        had_mkldnn = torch.backends.mkldnn.enabled
        if name == "lstm":  # oneDNN's is one operator, which hides its products.
            torch.backends.mkldnn.enabled = False
        try:
            return func(*args, **kwargs)
        finally:
            self._checks_on_cpu_only, torch.backends.mkldnn.enabled = False, had_mkldnn

    def note(self, func: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        inputs, outputs = _tensors((args, kwargs)), _tensors(result)
        sources = [buffer for tensor in inputs if (buffer := self._buffer_of(tensor))]
        if not sources:
            return
        name, where = func.overloadpacket.__name__, tracing.users_line(tracing.stack())
        narrow = any(tensor.dtype == torch.bfloat16 for tensor in inputs)
        self._trace.has_bfloat16 |= narrow
        widened_at = next((source.widened_at for source in sources if source.widened_at), None)
        for tensor in outputs:
            if tensor.dtype == torch.float64:
                self._trace.float64_at = self._trace.float64_at or where
            is_wide = tensor.dtype == torch.float32
            self._adopt(tensor, (widened_at or (where if narrow else None)) if is_wide else None)
        self._programs[-1].append(Operation(name, where, _compiled_arguments(func, args, kwargs)))
        if not self._checks_on_cpu_only:
            self._judge(name, where, args)
        is_forward = torch._C._current_autograd_node() is None
        if len(self._programs) == 1 and is_forward and (product := _product(name, args, outputs)):
            self._trace.products.append(product._replace(where=where, widened_at=widened_at))

    def _judge(self, name: str, where: str, args: Any) -> None:
        if name in _VALUE_READS:
            self._add_sync(where, "Reading a tensor's value, as item(), float() and `if` do,")
        elif name in _SHAPED_BY_VALUES or (name == "index" and _has_mask(args[1])):
            self._trace.add(
                "fallback",
                where,
                f"The shape of {'a masked tensor' if name == 'index' else name} depends on its "
                "values, so it is made on the CPU, and each new size compiles again.",
                "Keep the shape, and zero what is unwanted with torch.where() or a product.",
            )
        elif name == "_adaptive_avg_pool2d" and any(np.mod(args[0].shape[-2:], args[1])):
            self._trace.add(
                "fallback",
                where,
                "XLA has adaptive pooling only to sizes that divide the input's, so this goes to "
                "the CPU and back.",
                "Pool to a size that divides it, or use avg_pool2d.",
            )
        elif name.removesuffix("_") in FALLBACKS:
            self._trace.add(
                "fallback",
                where,
                f"XLA has no {name}, so each call ends the graph, and goes to the CPU and back.",
                "Build it from other operations, or do it in the loader or outside the step.",
            )

    def _add_sync(self, where: str, what: str) -> None:
        if len(self._programs) > 1:  # A look at the first step alone costs nothing.
            self._trace.add_sync(where, what)

    def _buffer_of(self, tensor: Any) -> _Buffer | None:
        """None for what would stay on the host, such as an optimizer's count of steps."""
        if tensor.layout != torch.strided:
            return None
        is_placed = tensor.requires_grad or tensor.device.type != "cpu"
        if is_placed or isinstance(tensor, torch.nn.Parameter) or self._is_of_batch(tensor):
            self._adopt(tensor)
        return self._buffers.get(id(tensor.untyped_storage()))

    def _is_of_batch(self, tensor: Any) -> bool:
        return bool(self._addresses) and tensor.data_ptr() in self._addresses

    def _adopt(self, tensor: Any, widened_at: str | None = None) -> None:
        if tensor.layout != torch.strided:
            return
        storage = tensor.untyped_storage()
        with self._lock:
            if id(storage) not in self._buffers:
                self._buffers[id(storage)] = _Buffer(storage.nbytes(), widened_at)
                self._bytes += storage.nbytes()
                self._most_bytes = max(self._most_bytes, self._bytes)
                weakref.finalize(storage, self._release, id(storage)).atexit = False

    def _release(self, key: int) -> None:
        with self._lock:
            self._bytes -= self._buffers.pop(key).size


@contextlib.contextmanager
def _narrow_attention() -> Iterator[None]:
    """With dropout, the CPU's attention widens bfloat16 by itself, which no user can mend."""
    before = torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed()
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
    try:
        yield
    finally:
        torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(before)


def _tensors(tree: Any) -> list[Any]:
    if isinstance(tree, tuple | list | dict):
        items = tree.values() if isinstance(tree, dict) else tree
        return [tensor for item in items for tensor in _tensors(item)]
    return [tree] if isinstance(tree, torch.Tensor) else []


def _has_mask(indices: Any) -> bool:
    return any(index.dtype in (torch.bool, torch.uint8) for index in _tensors(indices))


def _compiled_arguments(func: Any, args: Any, kwargs: dict[str, Any]) -> dict[str, str]:
    """torch_xla sends scalars such as a learning rate as data, so those are left out."""
    if func.overloadpacket.__name__ == "bernoulli_":  # A rate of dropout is one of them.
        return {}
    compiled = {}
    for index, parameter in enumerate(func._schema.arguments):
        value = args[index] if index < len(args) else kwargs.get(parameter.name)
        if tensors := _tensors(value):
            shapes = (tracing.describe(tensor.dtype, tensor.shape) for tensor in tensors)
            compiled[f"the shape of `{parameter.name}`"] = ", ".join(shapes)
        elif not any(kind in str(parameter.type) for kind in ("Tensor", "number", "Generator")):
            compiled[f"the constant `{parameter.name}`"] = str(value)
    return compiled


def _product(name: str, args: Any, outputs: list[Any]) -> Product | None:
    if name in ("mm", "addmm", "bmm", "baddbmm"):
        matrix = args[1 if name.endswith(("addmm", "addbmm")) else 0]
        kind, depth = "batched" if "bmm" in name else "dense", matrix.shape[-1]
        sizes = depth, outputs[0].shape[-1]
    elif name in ("convolution", "_convolution", "convolution_overrideable"):
        matrix, groups = args[1], args[8]
        kind, depth = "convolution" if groups == 1 else "batched", math.prod(matrix.shape[1:])
        sizes = args[0].shape[1], outputs[0].shape[1]
    elif name.startswith("_scaled_dot_product"):
        matrix, kind, depth, sizes = args[0], "batched", 2 * args[1].shape[-2], (0, 0)
    else:
        return None
    dtype = str(matrix.dtype).removeprefix("torch.")
    return Product(kind, "", 2 * depth * outputs[0].numel(), dtype, None, *sizes)
