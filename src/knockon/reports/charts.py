"""Small inline charts, for any command's sections.

Positions are percentages and text keeps its own size, so one drawing serves a phone and a desk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from knockon.agent.wording import percent
from knockon.intervals import Interval
from knockon.reports.axes import Axis
from knockon.reports.frame import Tone, piece

_LABEL_HEIGHT = 16.0  # of a line's label, as a percentage of the plot's height
_MOST_POINTS = 240


@dataclass(frozen=True)
class Line:
    """A curve, labelled at its end with its name and `note`."""

    name: str
    values: Sequence[float]
    style: Literal["main", "baseline", "rival"]
    note: str = ""


def interval_chart(interval: Interval, *, zero: str, tone: Tone) -> Markup:
    """Draw an interval against zero, which is labelled `zero`. To the right is better."""
    axis = Axis.through_zero((interval.low, interval.high, interval.estimate), margin=0.18)
    return piece("charts.html", "interval", interval=interval, axis=axis, zero=zero, tone=tone)


def line_chart(xs: Sequence[int], lines: Sequence[Line], *, title: str, x_title: str) -> Markup:
    """Draw up to six curves over the same whole-numbered `xs`."""
    x = Axis.through_zero(xs, whole=True)
    y = Axis.through_zero((value for line in lines for value in line.values), margin=0.04)
    shown = [*range(0, len(xs) - 1, 1 + len(xs) // _MOST_POINTS), len(xs) - 1]
    ends = [100 - y.at(line.values[-1]) for line in lines]
    drawn = [
        {
            "line": line,
            "points": " ".join(f"{x.at(xs[i]):g},{100 - y.at(line.values[i]):.2f}" for i in shown),
            "end": round(end, 2),
            "label": round(label, 2),
        }
        for line, end, label in zip(lines, ends, spread(ends, _LABEL_HEIGHT), strict=True)
    ]
    return piece("charts.html", "lines", drawn=drawn, x=x, y=y, title=title, x_title=x_title)


def paired_bars(rows: Sequence[tuple[str, float, float]], *, titles: Sequence[str]) -> Markup:
    """Compare two shares for each name; `titles` head the names and the two columns of bars."""
    longest = max((share for _, *shares in rows for share in shares), default=0) or 1
    drawn = [
        (name, [(round(100 * share / longest, 2), percent(share)) for share in shares])
        for name, *shares in rows
    ]
    return piece("charts.html", "bars", rows=drawn, titles=titles)


def spread(positions: Sequence[float], gap: float) -> list[float]:
    """Move labels apart until they are `gap` from each other, in order and within 0 to 100."""
    order = sorted(range(len(positions)), key=positions.__getitem__)
    placed = list(positions)
    floor = gap / 4
    for i in order:
        placed[i] = max(placed[i], floor)
        floor = placed[i] + gap
    ceiling = 100 - gap / 4
    for i in reversed(order):
        placed[i] = min(placed[i], ceiling)
        ceiling = placed[i] - gap
    return placed
