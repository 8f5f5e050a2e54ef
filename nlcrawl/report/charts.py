"""The geometry of plots, in percent of the plot's area.

So a plot stretches to any width, while its labels keep their size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]
_MOST_POINTS = 400
_TICKS = 5
_COLORS = 8


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    style: Literal["line", "faint", "dashed", "dots"] = "line"
    color: int = 0

    @property
    def path(self) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in self.points)


class Axis:
    def __init__(self, title: str, values: Sequence[float], log: bool) -> None:
        self.title, self._log = title, log
        ticks = _powers_around(values) if log else _steps_around(values)
        self._low, self._high = self._scale(ticks[0]), self._scale(ticks[-1])
        self.ticks = [(self.place(tick), _tick_label(tick)) for tick in ticks]

    def _scale(self, value: float) -> float:
        return math.log10(value) if self._log else value

    def place(self, value: float) -> float:
        return round(100 * (self._scale(value) - self._low) / (self._high - self._low), 2)


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    series: list[Series]
    """In percent, from the top left."""


def plot(
    x_title: str, y_title: str, series: Sequence[Series], log_x: bool = False, log_y: bool = False
) -> Plot | None:
    """None if there is nothing to draw. A logarithmic axis leaves out values of 0."""

    def fits(value: float | None, log: bool) -> bool:
        return value is not None and math.isfinite(value) and (value > 0 or not log)

    kept = [
        thinned([(x, y) for x, y in one.points if fits(x, log_x) and fits(y, log_y)])
        for one in series
    ]
    if not any(kept):
        return None
    x_axis = Axis(x_title, [x for points in kept for x, _ in points], log_x)
    y_axis = Axis(y_title, [y for points in kept for _, y in points], log_y)

    def placed(points: Sequence[Point]) -> list[Point]:
        return [(x_axis.place(x), round(100 - y_axis.place(y), 2)) for x, y in points]

    drawn = []
    for place, (one, points) in enumerate(zip(series, kept, strict=True)):
        style = one.style if place < _COLORS else "dashed" if place < 2 * _COLORS else "faint"
        if points:
            style = style if len(points) > 1 else "dots"
            drawn.append(Series(one.name, placed(points), style, place % _COLORS))
    return Plot(x_axis, y_axis, drawn)


def thinned(points: Sequence[Point]) -> Sequence[Point]:
    """Evenly spaced points, with the first and the last."""
    if len(points) <= _MOST_POINTS:
        return points
    return [points[i * (len(points) - 1) // (_MOST_POINTS - 1)] for i in range(_MOST_POINTS)]


def _steps_around(values: Sequence[float]) -> list[float]:
    """Round, evenly spaced values that span these and 0."""
    low, high = min(0, *values), max(0, *values)
    rough = (high - low or 1) / _TICKS
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    if all(isinstance(value, int) for value in values):
        step = max(step, 1)
    first = math.floor(low / step)
    return [i * step for i in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _powers_around(values: Sequence[float]) -> list[float]:
    low = math.floor(math.log10(min(values)))
    high = max(math.ceil(math.log10(max(values))), low + 1)
    step = math.ceil((high - low) / _TICKS)
    return [10.0**exponent for exponent in range(low, high + step, step)]


def _tick_label(value: float) -> str:
    if value and not 1e-3 <= abs(value) < 1e9:
        return f"{value:.0e}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    if value >= 1e6:
        return f"{value / 1e6:g}M"
    return f"{value / 1e3:g}k" if value >= 1e4 else f"{value:,g}"
