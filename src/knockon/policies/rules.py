"""The one rule: conditions, a conclusion, and the support behind it."""

from dataclasses import dataclass
from typing import Literal

from knockon.data.columns import Value

Test = Literal["<", "<=", ">", ">=", "in", "not in", "missing", "present"]


@dataclass(frozen=True)
class Condition:
    """A test of one column.

    Comparisons take a number, or ISO text for a date; "in" and "not in" take a tuple of values.
    A missing value fails these tests unless `or_missing` is set.
    """

    column: str
    test: Test
    value: Value | tuple[Value, ...] | None = None
    or_missing: bool = False


@dataclass(frozen=True)
class Rule:
    """If every condition holds, conclude. A conclusion of None means keep current practice."""

    conditions: tuple[Condition, ...]
    conclusion: Value | None
    support: int = 0  # logged rows that this rule decides
    tried: int = 0  # of those, the rows in which its action was the one taken
