"""The page's two charts, laid out in pixels. templates/charts.html draws them."""

import math
from collections.abc import Callable
from typing import NamedTuple

from faceward.evaluation.report import Report

Scale = Callable[[float], float]
Tick = tuple[float, str]  # where, and its label


class Area(NamedTuple):
    left: int = 58
    right: int = 500
    top: int = 22
    bottom: int = 280


_AREA = Area()


class TradeOff(NamedTuple):
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    steps: list[tuple[float, float]]
    operating_point: tuple[float, float]
    area: Area = _AREA


class Histograms(NamedTuple):
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    bars: list[tuple[str, float, float, float]]  # group, left, right and top
    thresholds: list[Tick]
    area: Area = _AREA


def percent(rate: float) -> str:
    """Three significant figures, but never a 100% that is not all."""
    return f"{100 * rate:.3g}%" if not 0.999 < rate < 1 else "over 99.9%"


def trade_off(report: Report) -> TradeOff | None:
    """Misses against strangers admitted, the latter on a log scale that starts with a zero."""
    admitted, misses = report.outcome.strangers_admitted, report.outcome.misses
    if not report.curve or admitted.rate is None or misses.rate is None:
        return None
    decades = max(1, math.ceil(math.log10(admitted.tries)))
    across = _scale(-decades - 0.5, 0, _AREA.left + 8, _AREA.right)

    def x(rate: float) -> float:
        return across(math.log10(rate) if rate else -decades - 0.5)

    y_ticks = _ticks(0, max(misses.rate, report.curve[0].misses, 0.01))
    y = _scale(0, y_ticks[-1], _AREA.bottom, _AREA.top)
    return TradeOff(
        [(x(rate), percent(rate)) for rate in (0, *(10.0**-k for k in range(decades + 1)))],
        [(y(rate), percent(rate)) for rate in y_ticks],
        [(x(point.strangers_admitted), y(point.misses)) for point in report.curve],
        (x(admitted.rate), y(misses.rate)),
    )


def histograms(report: Report) -> Histograms:
    """Each group's bars are shares of its own tries, since the groups differ in size."""
    found = report.histogram
    own = sum(found.right_person) + sum(found.wrong_person)
    groups = {
        "right": [count / max(own, 1) for count in found.right_person],
        "strangers": [count / max(sum(found.strangers), 1) for count in found.strangers],
        "wrong": [count / max(own, 1) for count in found.wrong_person],
    }
    marks = [] if report.threshold is None else [report.threshold]
    x_ticks = _ticks(min(found.edges + marks), max(found.edges + marks))
    y_ticks = _ticks(0, max(0.01, *map(max, groups.values())))
    x, y = (
        _scale(x_ticks[0], x_ticks[-1], _AREA.left, _AREA.right),
        _scale(0, y_ticks[-1], _AREA.bottom, _AREA.top),
    )
    bars = [
        (name, x(left), x(right), y(part))
        for name, parts in groups.items()
        for part, left, right in zip(parts, found.edges, found.edges[1:], strict=False)
        if part
    ]
    return Histograms(
        [(x(tick), f"{tick:.3g}") for tick in x_ticks],
        [(y(tick), percent(tick)) for tick in y_ticks],
        bars,
        [(x(mark), f"τ = {mark:.3f}") for mark in marks],
    )


def _scale(low: float, high: float, start: float, end: float) -> Scale:
    return lambda value: round(start + (value - low) / (high - low) * (end - start), 1)


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that cover the range."""
    rough = (high - low) / 6
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    return [step * k for k in range(math.floor(low / step), math.ceil(high / step) + 1)]
