"""Turning times into periods: the length of a step, and which rows are one step apart."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from knockon.arrays import Flags, Floats, Ints
from knockon.data.clocks import Clock, clocks

_SLACK = 0.2  # a gap this near to one step is one step: daylight saving, a reading taken late
_EVEN = 2 / 3  # with a smaller share of single steps, missing periods are not occasional
_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Periods:
    """Rows in order of entity and time, placed on a grid of equal steps."""

    clock: Clock
    length: float  # of a step, in the clock's ticks
    within: Flags  # the next row is the same entity's
    jumps: Ints  # steps to the next row, at least 1; 0 after an entity's last
    follows: Flags

    @property
    def regularity(self) -> float:
        """The share of gaps that are one step long."""
        return float(self.follows.sum() / self.within.sum()) if self.within.any() else 1.0

    @property
    def is_even(self) -> bool:
        return self.regularity >= _EVEN

    @property
    def missing(self) -> Ints:
        """How many periods are skipped after each row."""
        return np.maximum(self.jumps - 1, 0)

    def counts(self) -> tuple[Ints, Ints]:
        """Each row's periods since the log's first, and since its entity's first."""
        lasts = np.flatnonzero(~self.within)
        sizes = np.diff(lasts, prepend=-1)
        passed = np.cumsum(self.jumps) - self.jumps
        step = passed - np.repeat(passed[lasts - sizes + 1], sizes)
        # Count back from the log's end. An entity with its own weekday or billing day is then in
        # the last period just when its next row was not yet due.
        ticks = self.clock.ticks
        early = (ticks.max() - ticks[lasts]).astype(np.float64)
        if self.clock.lateness is not None:
            early -= self.clock.lateness[lasts]
        wobble = np.abs(np.diff(ticks)[self.follows[:-1]] / self.length - 1).max(initial=0)
        back = np.floor(np.maximum(early, 0) / self.length + wobble + 1e-6).astype(np.int64)
        period = step - np.repeat(back + step[lasts], sizes)
        return period - period.min(), step


def find_periods(times: pl.Series, entity: Ints, *, sparse: bool = False) -> Periods:
    """Choose the clock and step that make most gaps one step long.

    A `sparse` log lists only the periods in which something was done. Its step is the longest
    that divides the gaps, which may be shorter than any of them.
    """
    within = np.append(entity[1:] == entity[:-1], False)
    choices = clocks(times, within[:-1])
    fits = [_place(clock, _usual_gap(clock, within), within) for clock in choices]
    best = max(fits, key=lambda fit: fit.regularity)
    if sparse and best.regularity < _NEARLY_ALL:
        for clock in choices:
            gaps = np.diff(clock.ticks)[within[:-1]]
            if clock.fills and gaps.all() and (length := _common_divisor(gaps)):
                return _place(clock, length, within)
    return best


def _usual_gap(clock: Clock, within: Flags) -> float:
    gaps = np.diff(clock.ticks)[within[:-1]] if within.any() else np.diff(np.unique(clock.ticks))
    gaps = gaps[gaps > 0]
    return float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else 1.0


def _common_divisor(gaps: Floats | Ints) -> float | None:
    if gaps.dtype.kind == "i":
        return float(np.gcd.reduce(gaps))
    multiples = gaps / gaps.min()
    return float(gaps.min()) if np.allclose(multiples, multiples.round(), atol=0.02) else None


def _place(clock: Clock, length: float, within: Flags) -> Periods:
    steps = np.append(np.diff(clock.ticks) / length, 0)
    jumps = np.where(within, np.clip(steps.round(), 1, 2**40), 0).astype(np.int64)
    return Periods(clock, length, within, jumps, within & (np.abs(steps - 1) <= _SLACK))
