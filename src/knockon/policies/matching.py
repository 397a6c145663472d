"""Finding the rule that decides each case.

Each distinct condition is tested once, on all cases, giving a column of bits. A rule is then a few
ANDs of those columns, so a thousand rules cost little more than their distinct conditions.
"""

import operator
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import reduce
from typing import Any

import polars as pl

from knockon.policies.rules import Condition

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Tester:
    """Tests conditions on typed cases, and remembers the answers."""

    def __init__(self, columns: Iterable[pl.Series], height: int) -> None:
        self.everyone = pl.repeat(True, height, eager=True)
        self._columns = {column.name: _comparable(column) for column in columns}
        self._answers: dict[Condition, pl.Series] = {}

    def meets(self, conditions: Iterable[Condition]) -> pl.Series:
        """For each case, whether every one of `conditions` holds."""
        return reduce(operator.and_, map(self._holds, conditions), self.everyone)

    def _holds(self, condition: Condition) -> pl.Series:
        if condition not in self._answers:
            self._answers[condition] = _test(condition, self._columns[condition.column])
        return self._answers[condition]


def first_true(choices: Sequence[pl.Series], among: pl.Series) -> pl.Series:
    """For each case `among` those marked, the index of the first choice that is true, or null."""
    # The index is built one binary digit at a time, so the loop touches nothing but bits.
    digits = [among ^ among] * len(choices).bit_length()
    waiting = among
    for index, choice in enumerate(choices):
        taken = waiting & choice
        waiting = waiting ^ taken
        digits = [d | taken if index >> place & 1 else d for place, d in enumerate(digits)]
    parts = [pl.lit(digit).cast(pl.Int32) * 2**place for place, digit in enumerate(digits)]
    number = sum(parts, pl.lit(0, pl.Int32))
    return pl.select(pl.when(among ^ waiting).then(number).alias("rule")).to_series()


def _comparable(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.cast(pl.Float64).fill_nan(None).rechunk()
    if column.dtype.is_temporal():
        return column.cast(pl.Datetime("us"))
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _test(condition: Condition, column: pl.Series) -> pl.Series:
    if condition.test in ("missing", "present"):
        return column.is_null() if condition.test == "missing" else column.is_not_null()
    values: Sequence[Any] = condition.values
    if column.dtype.is_temporal():
        values = [datetime.fromisoformat(str(value)) for value in values]
    elif column.dtype.is_integer() and any(isinstance(value, float) for value in values):
        column = column.cast(pl.Float64)
    if condition.test in _COMPARE:
        holds: pl.Series = _COMPARE[condition.test](column, values[0])
    else:
        holds = column.is_in(pl.Series(values, dtype=column.dtype, strict=False).implode())
        holds = holds if condition.test == "in" else ~holds
    return holds.fill_null(condition.or_missing) if holds.has_nulls() else holds
