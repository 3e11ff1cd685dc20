"""Line plots as SVG."""

import dataclasses
import html
import math
from collections.abc import Callable

_WIDTH, _HEIGHT = 560, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 540, 14, 290
_MOST_DOTS = 100
# Okabe and Ito's, which people with colour blindness tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


@dataclasses.dataclass
class Line:
    title: str
    points: list[tuple[float, float]]
    colour: str
    is_guide: bool = False


@dataclasses.dataclass
class Axis:
    title: str
    ticks: list[float]
    scale: Callable[[float], float] = float

    def share(self, value: float) -> float:
        low, high = self.scale(self.ticks[0]), self.scale(self.ticks[-1])
        return (self.scale(value) - low) / (high - low)


def linear_axis(title: str, values: list[float]) -> Axis:
    low, high = min(values), max(values)
    rough = max(high - low, 0.01) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    return Axis(title, [number * step for number in range(first, last + 1)])


def log_axis(title: str, values: list[float], base: int) -> Axis:
    first = math.floor(math.log(min(values), base) + 1e-9)
    last = max(math.ceil(math.log(max(values), base) - 1e-9), first + 1)
    stride = math.ceil((last - first) / 8)
    powers = range(first, last + stride, stride)
    return Axis(title, [float(base) ** power for power in powers], math.log)


def draw(lines: list[Line], across: Axis, up: Axis) -> str:
    def x(value: float) -> str:
        return f"{_LEFT + across.share(value) * (_RIGHT - _LEFT):.1f}"

    def y(value: float) -> str:
        return f"{_BOTTOM - up.share(value) * (_BOTTOM - _TOP):.1f}"

    parts = []
    for tick in across.ticks:
        parts.append(f'<path class="grid" d="M{x(tick)} {_TOP}V{_BOTTOM}"/>')
        parts.append(f'<text x="{x(tick)}" y="{_BOTTOM + 18}">{tick:,.10g}</text>')
    for tick in up.ticks:
        parts.append(f'<path class="grid" d="M{_LEFT} {y(tick)}H{_RIGHT}"/>')
        parts.append(f'<text class="end" x="{_LEFT - 6}" y="{y(tick)}" dy="4">{tick:,.10g}</text>')
    parts.append(f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_HEIGHT - 8}">{across.title}</text>')
    parts.append(f'<text transform="translate(12 {_BOTTOM / 2}) rotate(-90)">{up.title}</text>')
    for line in lines:
        points = [(x(first), y(second)) for first, second in line.points]
        dots = [] if line.is_guide or len(points) > _MOST_DOTS else points
        parts += [
            f'<g class="{"guide" if line.is_guide else "line"}" color="{line.colour}">',
            f"<title>{html.escape(line.title)}</title>",
            f'<polyline points="{" ".join(map(",".join, points))}"/>',
            *(f'<circle cx="{left}" cy="{top}" r="3"/>' for left, top in dots),
            "</g>",
        ]
    label = f"{up.title} by {across.title}"
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{label}">'
        f"{''.join(parts)}</svg>"
    )
