"""The page's two charts, as inline SVG. They hold numbers and fixed words only."""

import math
from collections.abc import Callable, Iterable

from faceward.evaluation.report import Report

_WIDTH, _HEIGHT = 520, 330
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 500, 22, 280

Scale = Callable[[float], float]


def percent(rate: float) -> str:
    """Three significant figures, but never a 100% that is not all."""
    return f"{100 * rate:.3g}%" if not 0.999 < rate < 1 else "over 99.9%"


def trade_off(report: Report) -> str:
    """Misses against strangers admitted, the latter on a log scale that starts with a zero."""
    admitted, misses = report.outcome.strangers_admitted, report.outcome.misses
    if not report.curve or admitted.rate is None or misses.rate is None:
        return "<p>No stranger's photo was compared, so there is no curve.</p>"
    decades = max(1, math.ceil(math.log10(admitted.tries)))
    across = _scale(-decades - 0.5, 0, _LEFT + 8, _RIGHT)

    def x(rate: float) -> float:
        return across(math.log10(rate) if rate else -decades - 0.5)

    y_ticks = _ticks(0, max(misses.rate, report.curve[0].misses, 0.01))
    y = _scale(0, y_ticks[-1], _BOTTOM, _TOP)
    steps = "".join(f"H{x(p.strangers_admitted):.1f}V{y(p.misses):.1f}" for p in report.curve)
    here_x, here_y = x(admitted.rate), y(misses.rate)
    side, shift = ("end", -10) if here_x > _WIDTH / 2 else ("start", 10)
    return _chart(
        "Misses against strangers admitted",
        ("Strangers admitted", "Misses"),
        [(x(rate), percent(rate)) for rate in (0, *(10.0**-k for k in range(decades + 1)))],
        [(y(rate), percent(rate)) for rate in y_ticks],
        f'<path class="curve" d="M{x(0):.1f} {_TOP}{steps}"/>'
        f'<circle class="point" cx="{here_x:.1f}" cy="{here_y:.1f}" r="5"/>'
        + _text(here_x + shift, here_y - 8, "Operating point", side, "mark"),
    )


def histograms(report: Report) -> str:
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
    x, y = _scale(x_ticks[0], x_ticks[-1], _LEFT, _RIGHT), _scale(0, y_ticks[-1], _BOTTOM, _TOP)
    body = [
        f'<rect class="{name}" x="{x(left):.1f}" y="{y(part):.1f}" '
        f'width="{x(right) - x(left):.1f}" height="{_BOTTOM - y(part):.1f}"/>'
        for name, parts in groups.items()
        for part, left, right in zip(parts, found.edges, found.edges[1:], strict=False)
        if part
    ]
    for mark in marks:
        body.append(f'<path class="threshold" d="M{x(mark):.1f} {_TOP - 4}V{_BOTTOM}"/>')
        body.append(_text(x(mark), _TOP - 8, f"τ = {mark:.3f}", "middle", "mark"))
    return _chart(
        "Histograms of the filter output",
        ("The nearest person's filter output", "Share of the group's tries"),
        [(x(tick), f"{tick:.3g}") for tick in x_ticks],
        [(y(tick), percent(tick)) for tick in y_ticks],
        "".join(body),
    )


def _scale(low: float, high: float, start: float, end: float) -> Scale:
    return lambda value: start + (value - low) / (high - low) * (end - start)


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that cover the range."""
    rough = (high - low) / 6
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    return [step * k for k in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _text(x: float, y: float, words: str, anchor: str, style: str = "") -> str:
    return f'<text class="{style}" x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{words}</text>'


def _chart(
    title: str,
    axes: tuple[str, str],
    x_ticks: Iterable[tuple[float, str]],
    y_ticks: Iterable[tuple[float, str]],
    body: str,
) -> str:
    parts = []
    for x, label in x_ticks:
        parts.append(f'<path class="grid" d="M{x:.1f} {_TOP}V{_BOTTOM}"/>')
        parts.append(_text(x, _BOTTOM + 18, label, "middle"))
    for y, label in y_ticks:
        parts.append(f'<path class="grid" d="M{_LEFT} {y:.1f}H{_RIGHT}"/>')
        parts.append(_text(_LEFT - 6, y + 4, label, "end"))
    parts.append(_text((_LEFT + _RIGHT) / 2, _HEIGHT - 8, axes[0], "middle"))
    upright = _text(-(_TOP + _BOTTOM) / 2, 12, axes[1], "middle")
    parts.append(f'<g transform="rotate(-90)">{upright}</g>')
    frame = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">'
    return f"{frame}{''.join(parts)}{body}</svg>"
