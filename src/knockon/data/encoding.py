"""The one column encoder: every value becomes a small whole number, its bin.

Numbers are cut at round edges, so a set of bins reads back as a condition in the user's units.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from knockon.arrays import Floats, Ints
from knockon.data.columns import Column, Value

EXACT_VALUES = 1024  # up to this many distinct numbers, each has a bin of its own
QUANTILES, EVEN_CUTS = 160, 64  # even cuts resolve the tails, where a new policy may lead
MOST_LEVELS = 4096  # rarer categories share one bin


@dataclass(frozen=True, eq=False)
class Scale:
    """A column's bins. The last bin holds missing values."""

    column: Column
    edges: Floats  # bin i holds edges[i - 1] < x <= edges[i]
    centres: Floats  # a typical number for each bin but the last
    exact: bool  # no bin holds two different values
    levels: tuple[Value, ...] = ()  # bin i holds levels[i], and the next bin any other level

    @property
    def ordered(self) -> bool:
        return self.column.kind != "category"

    @property
    def size(self) -> int:
        return len(self.centres) + 1


def as_numbers(values: pl.Series) -> Floats:
    """Numbers as they are, dates in days and datetimes in seconds; NaN where missing."""
    if values.dtype == pl.Datetime:
        values = values.dt.epoch("us") / 1e6
    return values.to_physical().cast(pl.Float64).to_numpy()


def encode(column: Column, values: pl.Series) -> tuple[Scale, Ints]:
    """Choose bins for a column, and return them with each row's bin."""
    if column.kind == "category":
        return _encode_levels(column, values)
    numbers = as_numbers(values)
    known = np.sort(numbers[np.isfinite(numbers)])
    edges = _edges(known, whole=column.kind != "number")
    bins = np.where(np.isnan(numbers), len(edges) + 1, np.searchsorted(edges, numbers))
    bounds = np.r_[0, np.searchsorted(known, edges, side="right"), len(known)]
    centres = known[(bounds[:-1] + bounds[1:] - 1) // 2] if len(known) else np.zeros(1)
    return Scale(
        column, edges, centres, bool(np.count_nonzero(np.diff(known)) <= len(edges))
    ), bins.astype(np.uint16)


def _encode_levels(column: Column, values: pl.Series) -> tuple[Scale, Ints]:
    levels = column.levels
    if len(levels) > MOST_LEVELS:
        counts = values.drop_nulls().rename("level").value_counts()
        common = counts.sort("count", "level", descending=[True, False])["level"][:MOST_LEVELS]
        levels = tuple(common.sort())
    other = len(levels)
    bins = values.replace_strict(levels, range(other), default=other, return_dtype=pl.UInt16)
    codes = np.where(values.is_null().to_numpy(), other + 1, bins.fill_null(other).to_numpy())
    return Scale(
        column, np.empty(0), np.arange(other + 1.0), levels == column.levels, levels
    ), codes.astype(np.uint16)


def _edges(known: Floats, whole: bool) -> Floats:
    distinct = known[np.r_[True, known[1:] > known[:-1]]] if len(known) else known
    if len(distinct) <= EXACT_VALUES and len(distinct) * 4 <= max(len(known), 4 * QUANTILES):
        below, above = distinct[:-1], distinct[1:]
    else:
        quantiles = known[np.linspace(0, len(known) - 1, QUANTILES + 1).astype(int)]
        marks = np.unique(np.r_[quantiles, np.linspace(known[0], known[-1], EVEN_CUTS + 1)])
        below, above = marks[:-1], marks[1:]
    edges = np.array([_roundest(low, high, whole) for low, high in zip(below, above, strict=True)])
    # An edge with nothing logged between it and the one before would make an empty bin.
    ranks, first = np.unique(np.searchsorted(known, edges, side="right"), return_index=True)
    return np.asarray(edges[first[(ranks > 0) & (ranks < len(known))]], dtype=float)


def _roundest(low: float, high: float, whole: bool) -> float:
    """The number with the fewest digits that is at least `low` and less than `high`."""
    if low <= 0 < high:
        return 0.0
    start = -int(np.floor(np.log10(max(abs(low), abs(high)))))
    for digits in range(start, start + 16):
        middle = round(float(low + high) / 2, digits)
        for candidate in (middle, round(middle - 10.0**-digits, digits)):
            if low <= candidate < high:
                return float(np.floor(candidate)) if whole else candidate
    return float(low)
