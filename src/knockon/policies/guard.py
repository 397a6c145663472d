"""What makes a case unlike any in the log, as conditions that Polars and SQL both test."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from knockon.data.columns import Column
from knockon.policies.rules import Condition

Oddity = Literal["unseen category", "missing value", "value far outside the log's range"]

_MARGIN = 0.5  # how far past either end of the logged range is still familiar, as a share of it
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Limit:
    """Conditions on one column that every logged row meets; a case that fails has `oddity`."""

    column: str
    oddity: Oddity
    conditions: tuple[Condition, ...]


def limits(column: Column) -> Iterator[Limit]:
    """The limits of a column. A value breaks at most one of them."""
    name = column.name
    if not column.has_gaps:
        yield Limit(name, "missing value", (Condition(name, "present"),))
    if column.kind == "category":
        yield Limit(name, "unseen category", (Condition(name, "in", column.levels, True),))
    else:
        low, high = _familiar_range(column)
        bounds = Condition(name, ">=", low, True), Condition(name, "<=", high, True)
        yield Limit(name, "value far outside the log's range", bounds)


def _familiar_range(column: Column) -> tuple[float, float] | tuple[str, str]:
    margin = _MARGIN * (column.high - column.low)
    low, high = column.low - margin, column.high + margin
    if column.kind == "date":
        return _iso(math.ceil(low) * 86_400)[:10], _iso(math.floor(high) * 86_400)[:10]
    if column.kind == "datetime":
        # Outwards, and a second more at the top, in case the range dropped parts of a second.
        return _iso(math.floor(low)), _iso(math.floor(high) + 1)
    return low, high


def _iso(seconds: int) -> str:
    # Logs write "never" as the year 9999, and the calendar stops there.
    offset = min(max(timedelta(seconds=seconds), datetime.min - _EPOCH), datetime.max - _EPOCH)
    return (_EPOCH + offset).isoformat()
