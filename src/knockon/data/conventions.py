"""Settling a table's decimal mark and its order of day and month.

The user's word comes first, then the column itself, then the table's other columns, then the
fallback. If two readings still differ, nothing is guessed.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from knockon.data.categories import GAPS_AMONG_NUMBERS, without_gaps
from knockon.data.cells import Cells
from knockon.data.dates import Order, parse_dates
from knockon.data.numbers import Mark, may_be_grouped, narrow, parse_numbers
from knockon.data.roles import Formats
from knockon.errors import KnockonError

_MARKS: tuple[Mark, ...] = (".", ",")


class Conventions:
    """How one table writes numbers and dates, as far as is known."""

    def __init__(self, cells: Cells, given: Formats, fallback: Formats) -> None:
        if given.decimal not in (None, *_MARKS):
            raise KnockonError(f'`decimal` must be "." or ",", not "{given.decimal}".')
        if given.date_order not in (None, "dmy", "mdy", "ymd"):
            raise KnockonError(f'`date_order` must be dmy, mdy or ymd, not "{given.date_order}".')
        self._cells, self._given, self._fallback = cells, given, fallback
        self._marks_shown: set[Mark] | None = None
        self.settled = replace(given, sheet=cells.sheet or given.sheet)

    def settle(self, **formats: Any) -> None:
        unsettled = {key: v for key, v in formats.items() if getattr(self.settled, key) is None}
        self.settled = replace(self.settled, **unsettled)

    def stated(self, option: str) -> str:
        """A clause for a message, if the user set an option that may be the cause."""
        value = getattr(self._given, option)
        return f' when `{option}` is "{value}"' if value else ""

    def numbers(self, given: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The cells with their gaps as nulls, and the number in each, or null if it has none."""
        if (whole := _integers(given)) is not None:
            return given, whole
        text, readings = _number_readings(given, self._given.decimal)
        mark = next(iter(readings)) if len(readings) == 1 else self._choose_mark(text, readings)
        numbers = readings[mark]
        if numbers.count() == text.count():
            if (whole := _integers(text)) is not None:
                return text, whole
            if self.settled.decimal is None and text.str.contains("[.,]").any():
                self.settle(decimal=mark)
        return text, narrow(numbers)

    def dates(self, text: pl.Series) -> dict[Order, pl.Series]:
        return parse_dates(text, self._given.date_order)

    def possible_readings(
        self, text: pl.Series, readings: dict[Order, pl.Series]
    ) -> dict[Order, pl.Series]:
        """Those of a column's `readings` that neither it nor the other columns rule out."""
        whole = _whole(text, readings)
        first = next(iter(whole.values()))
        if len(whole) > 1 and all(first.equals(other) for other in whole.values()):
            return {"ymd": first}
        if len(whole) > 1:
            shown = (_whole(other, self.dates(other)) for other in self._other_texts())
            orders = {next(iter(fit)) for fit in shown if len(fit) == 1} & set(whole)
            if not orders and self.settled.date_order in whole:
                orders = {self.settled.date_order}
            if len(orders) == 1:
                whole = {order: whole[order] for order in orders}
        if len(whole) == 1 < len(readings):
            self.settle(date_order=next(iter(whole)))
        return whole

    def only_reading(self, given: pl.Series, readings: dict[Order, pl.Series]) -> pl.Series:
        """The one reading of a column of dates, or the fallback's; otherwise an error."""
        if len(readings) == 1:
            return next(iter(readings.values()))
        if (order := self._fallback.date_order) in readings:
            return readings[order]
        first, *others = readings.values()
        other = next(other for other in others if not other.equals(first))
        row = (first != other).arg_true()[0]
        raise KnockonError(
            f"{self._cell(given, row)}, which could be {first[row]:%d %B %Y} or "
            f"{other[row]:%d %B %Y}. Set `date_order` to {' or '.join(readings)}."
        )

    def _choose_mark(self, text: pl.Series, readings: dict[Mark, pl.Series]) -> Mark:
        if self._marks_shown is None:
            self._marks_shown = set()
            for other in self._other_texts():
                _, fits = _number_readings(other, None)
                if len(fits) == 1 and other.str.contains("[.,]").any():
                    self._marks_shown |= set(_whole(other, fits))
        marks = set(self._marks_shown)
        # Only in the files of decimal-comma countries might 1.234 be a thousand and more.
        if self._cells.separator not in (";", "\t") and not text.str.contains(",").any():
            marks.add(".")
        if len(marks) == 1:
            return marks.pop()
        if self._fallback.decimal:
            return self._fallback.decimal
        row = (readings["."] != readings[","]).arg_true()[0]
        low, high = sorted(reading[row] for reading in readings.values())
        raise KnockonError(
            f"{self._cell(text, row)}, which could be {low:g} or {high:g}. "
            'Set `decimal` to "." or "," to say which is the decimal mark.'
        )

    def _other_texts(self) -> Iterator[pl.Series]:
        for column in self._cells.frame:
            if column.dtype == pl.String and column.str.contains(r"\d[-/.,]\d").any():
                yield without_gaps(column.unique(), GAPS_AMONG_NUMBERS).drop_nulls()

    def _cell(self, column: pl.Series, row: int) -> str:
        return f'Column "{column.name}" has "{column[row]}" in {self._cells.where(row)}'


def _integers(text: pl.Series) -> pl.Series | None:
    """Plain whole numbers, exactly; a glance at the first cells spares most other columns."""
    for part in (text.head(100), text):
        whole = part.cast(pl.Int64, strict=False)
        if whole.count() < part.count():
            return None
    return whole


def _whole(text: pl.Series, readings: dict[Any, pl.Series]) -> dict[Any, pl.Series]:
    """The readings that fit every cell."""
    return {key: values for key, values in readings.items() if values.count() == text.count()}


def _number_readings(
    given: pl.Series, stated: Mark | None
) -> tuple[pl.Series, dict[Mark, pl.Series]]:
    """The cells, and the one reading that fits most of them, or two that fit all and differ."""
    point = given.cast(pl.Float64, strict=False).fill_nan(None)
    plain = point.count() == given.count()
    text = given if plain else without_gaps(given, GAPS_AMONG_NUMBERS)
    if stated:
        return text, {stated: parse_numbers(text, stated)}
    if plain and not may_be_grouped(text):
        return text, {".": point}
    readings = {mark: parse_numbers(text, mark) for mark in _MARKS}
    if len(_whole(text, readings)) == 2 and not readings["."].equals(readings[","]):
        return text, readings
    best = max(_MARKS, key=lambda mark: readings[mark].count())
    return text, {best: readings[best]}
