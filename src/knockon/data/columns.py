"""What a log's column held, so that later cases can be read and checked the same way."""

from dataclasses import dataclass
from typing import Literal

Value = str | int | float | bool
Kind = Literal["number", "integer", "category", "date", "datetime"]


@dataclass(frozen=True)
class Column:
    """A context column.

    A category has `levels` (all text, all numbers or all booleans). The other kinds have the
    range `low` to `high`, which for dates is in days, and for datetimes in seconds, since 1970.
    """

    name: str
    kind: Kind
    levels: tuple[Value, ...] = ()
    low: float = 0.0
    high: float = 0.0
    has_gaps: bool = False
