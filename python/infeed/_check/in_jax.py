"""Watches what a JAX step compiles and reads back. Tracing the step instead would leave tracers
in the state that it updates."""

import contextlib
import functools
import inspect
import itertools
import math
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from infeed._check import trace as tracing
from infeed._check.trace import Operation, Product, Trace
from infeed._core.errors import ConfigError

try:  # JAX has no public way to see the programs that it compiles.
    from jax._src.array import ArrayImpl
    from jax._src.interpreters import pxla
    from jax._src.interpreters.mlir import _lowerings, _platform_specific_lowerings
    from jax._src.interpreters.pxla import lower_sharding_computation  # noqa: F401
except ImportError as error:
    raise ConfigError(
        f"check() cannot watch JAX {jax.__version__} ({error}). Run it with JAX 0.10."
    ) from None

_READS = {
    "Reading an array's value, as float(), item() and `if` do,": (
        *("__bool__", "__float__", "__int__", "__index__", "item", "tolist", "__array__"),
    ),
    "Printing an array": ("__format__", "__repr__", "__str__"),
    "block_until_ready()": ("block_until_ready",),
}
_JAX_ITSELF = re.compile(r"jax/_src/(interpreters/|pjit|dispatch|compiler|callback|debugging)")
_CALLBACKS = ("pure_callback", "io_callback", "debug_callback", "debug_print")
_MOST_PROGRAMS = 8  # A jitted step has one, and a few for the likes of splitting a key.


class _Program(NamedTuple):
    name: str
    where: str
    step: int
    jaxpr: Any
    computation: Any


@contextlib.contextmanager
def _wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """`wrapper` gets the original, and then the arguments."""
    original, is_own = getattr(owner, name), name in vars(owner)
    unbound = inspect.getattr_static(owner, name)

    def replacement(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, unbound) if is_own else delattr(owner, name)


class Watcher:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._programs: list[_Program] = []
        self._step = 0
        self._thread = threading.get_ident()
        jax.clear_caches()  # Or what has run before would not be seen.

    @contextlib.contextmanager
    def watch(self, number: int, batch: Any) -> Iterator[None]:
        self._step = number
        readers = [(ArrayImpl, name, what) for what, names in _READS.items() for name in names]
        # On the CPU these take the array's memory without calling any of its methods.
        readers += [(np, name, f"np.{name}()") for name in ("array", "asarray")]
        readers += [(jax, "block_until_ready", "block_until_ready()")]
        with contextlib.ExitStack() as hooks:
            hooks.enter_context(_wrapped(pxla, "lower_sharding_computation", self._lower))
            for owner, name, what in readers:
                hooks.enter_context(_wrapped(owner, name, functools.partial(self._read, what)))
            yield

    def finish(self) -> bool:
        """Gives whether it saw anything."""
        first = [program for program in self._programs if program.step == 0]
        if len(first) > _MOST_PROGRAMS and max(len(p.jaxpr.eqns) for p in first) < len(first):
            self._trace.add(
                "eager",
                first[0].where,
                f"The step runs as {len(first)} small programs, so XLA can fuse nothing.",
                "Put the whole step, with its gradient and update, under one jax.jit.",
            )
        for program in self._programs:
            self._examine(program)
        self._find_recompiles()
        self._trace.memory_bytes += max(map(_memory_of, self._programs), default=0)
        return bool(self._programs)

    def _lower(self, lower: Any, jaxpr: Any, api: str, name: str, *args: Any, **kwargs: Any) -> Any:
        computation = lower(jaxpr, api, name, *args, **kwargs)
        if threading.get_ident() == self._thread:
            where = tracing.users_line(tracing.stack())
            self._programs.append(_Program(name, where, self._step, jaxpr.jaxpr, computation))
        return computation

    def _read(self, what: str, read: Any, *args: Any, **kwargs: Any) -> Any:
        is_watched = self._step > 0 and threading.get_ident() == self._thread
        if is_watched and any(type(leaf) is ArrayImpl for leaf in jax.tree.leaves(args[:1])):
            below = itertools.takewhile(
                lambda frame: not tracing.is_users(frame[0]), tracing.stack()
            )
            if not any(_JAX_ITSELF.search(file) for file, _ in below):
                self._trace.add_sync(tracing.users_line(tracing.stack()), what)
        return read(*args, **kwargs)

    def _find_recompiles(self) -> None:
        before: dict[tuple[str, str], _Program] = {}
        for program in self._programs:
            old = before.get((program.name, program.where))
            before[program.name, program.where] = program
            # The second step may compile once more, for state that now has its lasting types.
            if old is None or old.step == program.step:
                continue
            if program.step < 2 and _input_shapes(old) == _input_shapes(program):
                continue
            if change := tracing.first_change(_operations(old), _operations(program)):
                self._trace.add_recompile(*change)
            else:
                self._trace.add(
                    "recompile",
                    program.where,
                    f"{program.name} compiles again, though its program is the same.",
                    "Call jax.jit once, outside the step, and give it no static argument that "
                    "changes.",
                )

    def _examine(self, program: _Program) -> None:
        for equation, where, forward_runs, widened_at in _walk(program.jaxpr, program.where):
            dtypes = set(map(_dtype, [*equation.invars, *equation.outvars]))
            self._trace.has_bfloat16 |= "bfloat16" in dtypes
            if any(_dtype(out) == "float64" and out.aval.shape for out in equation.outvars):
                self._trace.float64_at = self._trace.float64_at or where
            self._judge(equation.primitive, where)
            if program.step == 0 and forward_runs and (product := _product(equation)):
                flops = product.flops * forward_runs
                product = product._replace(where=where, widened_at=widened_at, flops=flops)
                self._trace.products.append(product)

    def _judge(self, primitive: Any, where: str) -> None:
        if primitive.name in _CALLBACKS:
            self._trace.add(
                "fallback",
                where,
                f"{primitive.name} runs Python on the host in every step, while the chip waits.",
                "Write it in jax.numpy, or return the value and use it outside the step.",
            )
        elif primitive not in _lowerings and primitive not in _platform_specific_lowerings["tpu"]:
            self._trace.add(
                "fallback",
                where,
                f"JAX has no {primitive.name} for TPUs, so there the step fails to compile.",
                "Use another operation, or run this one on the CPU, outside the step.",
            )


def _dtype(variable: Any) -> str:
    return str(getattr(variable.aval, "dtype", ""))


def _input_shapes(program: _Program) -> set[tuple[int, ...]]:
    return {getattr(variable.aval, "shape", ()) for variable in program.jaxpr.invars}


def _inner_programs(equation: Any) -> list[Any]:
    values = [v if isinstance(v, tuple) else (v,) for v in equation.params.values()]
    return [getattr(v, "jaxpr", v) for v in itertools.chain(*values) if hasattr(v, "eqns")]


def _walk(
    jaxpr: Any, around: str, forward_runs: int = 1, widened_at: str | None = None
) -> Iterator[tuple[Any, str, int, str | None]]:
    """Each equation with its line, how often the forward pass runs it, and where its input went
    from bfloat16 to float32."""
    widened = {id(variable): widened_at for variable in jaxpr.invars}
    for equation in jaxpr.eqns:
        frames = getattr(equation.source_info.traceback, "frames", ())
        where = tracing.users_line(((frame.file_name, frame.line_num) for frame in frames), around)
        runs = 0 if "transpose(" in str(equation.source_info.name_stack) else forward_runs
        wide = [variable for variable in equation.invars if _dtype(variable) == "float32"]
        origin = next(filter(None, (widened.get(id(variable)) for variable in wide)), None)
        yield equation, where, runs, origin
        for inner in _inner_programs(equation):
            yield from _walk(inner, where, runs * equation.params.get("length", 1), origin)
        if origin is None and "bfloat16" in map(_dtype, equation.invars):
            origin = where
        widened.update((id(variable), origin) for variable in equation.outvars)


def _operations(program: _Program) -> list[Operation]:
    names = program.jaxpr.debug_info.arg_names or ()
    shapes = {
        f"the shape of `{name or index}`": variable.aval.str_short()
        for index, (variable, name) in enumerate(itertools.zip_longest(program.jaxpr.invars, names))
    }
    operations = [Operation(program.name, program.where, shapes)]
    for equation, where, _, _ in _walk(program.jaxpr, program.where):
        arguments = {
            f"the constant {index + 1}": str(np.asarray(variable.val))
            for index, variable in enumerate(equation.invars)
            if hasattr(variable, "val")
        }
        arguments |= {
            f"the constant `{key}`": str(value)
            for key, value in equation.params.items()
            if isinstance(value, int | float) or re.fullmatch(r"[(\d, )]+", str(value)[:200])
        }
        operations.append(Operation(equation.primitive.name, where, arguments))
    return operations


def _product(equation: Any) -> Product | None:
    if equation.primitive.name not in ("dot_general", "conv_general_dilated"):
        return None
    weights, result = equation.invars[1].aval.shape, equation.outvars[0].aval.shape
    numbers = equation.params["dimension_numbers"]
    if equation.primitive.name == "dot_general":
        (_, summed), (_, batched) = numbers
        kind = "batched" if batched else "dense"
        inputs = depth = math.prod(weights[axis] for axis in summed)
        outputs = math.prod(weights) // max(depth, 1)
    else:
        kind = "convolution" if equation.params["feature_group_count"] == 1 else "batched"
        outputs, inputs = (weights[axis] for axis in numbers.rhs_spec[:2])
        depth = math.prod(weights) // max(outputs, 1)
    dtypes = list(map(_dtype, equation.invars))
    dtype = "float32" if "float32" in dtypes else dtypes[0]
    return Product(kind, "", 2 * depth * math.prod(result), dtype, None, inputs, outputs)


def _memory_of(program: _Program) -> int:
    """Of one device, as XLA has planned it for the device at hand."""
    plan = program.computation.compile().memory_analysis()
    if plan is None:
        return 0
    held = plan.argument_size_in_bytes + plan.output_size_in_bytes - plan.alias_size_in_bytes
    return int(held + plan.temp_size_in_bytes)
