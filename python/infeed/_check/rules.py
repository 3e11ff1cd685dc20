"""The findings that follow from a trace, whatever its framework."""

from collections import defaultdict

from infeed._check.trace import Product, Trace
from infeed._core.chips import Chip

ROW_TILE, LANES = 8, 128
# Shares of the matrix work below which a finding would only be noise.
_LEAST_IN_FLOAT32, _LEAST_WASTED = 0.01, 0.05


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def check_precision(trace: Trace) -> None:
    total = sum(product.flops for product in trace.products)
    by_line: dict[str, list[Product]] = defaultdict(list)
    for product in trace.products:
        if product.dtype == "float32":
            by_line[product.widened_at or product.where].append(product)
    flops = {where: sum(product.flops for product in group) for where, group in by_line.items()}
    if not total or sum(flops.values()) < _LEAST_IN_FLOAT32 * total:
        return
    for where in sorted(flops, key=flops.__getitem__, reverse=True):
        first = by_line[where][0]
        cause = (
            f"A bfloat16 value becomes float32 here, and so is the product at {first.where}"
            if first.where != where
            else "A matrix product runs in float32 here"
        )
        trace.add(
            "precision",
            where,
            f"{cause}: {flops[where] / total:.0%} of the matrix work, at twice the memory traffic.",
            "Cast both operands to bfloat16, weights and constants too, or use autocast.",
        )


def check_float64(trace: Trace) -> None:
    if trace.float64_at:
        trace.add(
            "precision",
            trace.float64_at,
            "This computes in float64, which a TPU lacks.",
            "Cast to float32. NumPy's numbers and arrays are float64 unless told otherwise.",
        )


def check_padding(trace: Trace, chip: Chip, rows: int | None) -> None:
    """`rows` are those of one device."""
    wasted: list[tuple[float, str, str, str]] = []
    if rows and (share := 1 - rows / round_up(rows, ROW_TILE)) >= _LEAST_WASTED:
        padded = round_up(rows, ROW_TILE)
        message = f"The chip pads a batch of {rows} to {padded}, and wastes {share:.0%} of it."
        fix = f"Give each device a batch of {padded}. A multiple of {LANES} is best."
        wasted.append((share, "the loader", message, fix))

    def tile_of(product: Product) -> int:
        # XLA lays a convolution's batch along the lanes where that fits, and its channels across.
        fills_lanes = product.kind == "convolution" and rows is not None and rows % LANES == 0
        return ROW_TILE if fills_lanes else chip.matrix_width or LANES

    # The sizes of the input and of the classes are the data's, and not the model's to choose.
    layers = [product for product in trace.products if product.kind != "batched"]
    hidden = {
        layer.outputs // parts
        for index, layer in enumerate(layers)
        for parts in (1, 2, 3, 4)  # One product may make several gates, or query, key and value.
        if any(later.inputs * parts == layer.outputs for later in layers[index + 1 :])
    }
    total = sum(product.flops for product in trace.products)
    for size in sorted(hidden - {0}):
        users = [layer for layer in layers if size in (layer.inputs, layer.outputs)]
        extra = 0.0
        for layer in users:
            growth = round_up(size, tile_of(layer)) / size
            extra += layer.flops * (growth ** (layer.inputs, layer.outputs).count(size) - 1)
        if extra and (share := extra / (total + extra)) >= _LEAST_WASTED:
            tile = max(map(tile_of, users))
            padded = round_up(size, tile)
            message = (
                f"The chip pads {size} features to {padded}, and wastes {share:.0%} of the step's "
                "matrix work."
            )
            fix = f"Use {padded}, which costs the same, or another multiple of {tile}."
            if tile > ROW_TILE and all(layer.kind == "convolution" for layer in users):
                fix += f" Or give each device a batch that is a multiple of {LANES}."
            wasted.append((share, users[0].where, message, fix))
    for _, where, message, fix in sorted(wasted, reverse=True):
        trace.add("padding", where, message, fix, about=message)


def check_memory(trace: Trace, chip: Chip) -> str:
    """Gives the estimate in words, whether it fits or not."""
    capacity = (chip.memory_gb or 0) * 2**30 / chip.cores
    owner = f"a {chip.name} {'core' if chip.cores > 1 else 'chip'}"
    summary = f"The step takes about {_size(trace.memory_bytes)} of {owner}'s {_size(capacity)}."
    if trace.memory_bytes > capacity:
        fix = (
            "Make the batch smaller, use bfloat16, recompute activations, or shard the weights "
            "and the optimizer's state."
        )
        trace.add("memory", "the step", summary, fix)
    return summary


def _size(count: float) -> str:
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:,.1f} MiB"
