"""The one rule: conditions, a conclusion, and the support behind it.

A rule prints in the words that `knockon.policies.parsing` reads back.
"""

import re
from dataclasses import dataclass
from typing import Literal

from knockon.data.columns import Value

Test = Literal["<", "<=", ">", ">=", "in", "not in", "missing", "present"]

KEEP = "keep current practice"
KEYWORDS = frozenset(
    {"if", "then", "and", "or", "is", "not", "in", "missing", "always", "otherwise", "else"}
)
_PLAIN = re.compile(r"[\w$%+\-./:]+")
_MOST_LEVELS = 12  # a longer list is abbreviated for display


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

    @property
    def values(self) -> tuple[Value, ...]:
        """What the column is tested against: nothing, one bound, or a list of levels."""
        if self.value is None:
            return ()
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def text(self, *, full: bool = True) -> str:
        """The condition in words. Unless `full`, a long list of levels is abbreviated."""
        column = spell(self.column)
        if self.test in ("missing", "present"):
            return f"{column} is missing" if self.test == "missing" else f"{column} is not missing"
        if self.test in ("in", "not in") and self.values:
            verb = "is" if self.test == "in" else "is not"
            words = f"{column} {verb} {_listed(self.values, full)}"
        else:
            words = f"{column} {self.test} {spell(self.values[0]) if self.values else '()'}"
        return _or_missing(words, self)

    def __str__(self) -> str:
        return self.text(full=False)


@dataclass(frozen=True)
class Rule:
    """If every condition holds, conclude. A conclusion of None means keep current practice."""

    conditions: tuple[Condition, ...]
    conclusion: Value | None
    support: int = 0  # logged rows that this rule decides
    tried: int = 0  # of those, the rows in which its action was the one taken

    def when(self, *, full: bool = False) -> str:
        """The conditions in words, with two bounds on one column as a range; empty if none."""
        phrases, left = [], list(self.conditions)
        while left:
            first = left.pop(0)
            if other := next((c for c in left if _make_a_range(first, c)), None):
                left.remove(other)
                phrases.append(_range(first, other))
            else:
                phrases.append(first.text(full=full))
        return " and ".join(phrases)

    def then(self) -> str:
        """The conclusion in words."""
        return KEEP if self.conclusion is None else spell(self.conclusion)

    def text(self, *, full: bool = True, first: bool = True) -> str:
        """The rule in words. With no conditions it is "always" if `first`, else "otherwise"."""
        if self.conditions:
            return f"if {self.when(full=full)} then {self.then()}"
        return f"{'always' if first else 'otherwise'} {self.then()}"

    def __str__(self) -> str:
        return self.text(full=False)


def bare(value: Value) -> str:
    """A value as a table would hold it, with every digit that it has and no more."""
    if isinstance(value, bool):
        return str(value).lower()
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def spell(value: Value) -> str:
    """A name or value as a rule writes it: in quotes if it could be taken for something else."""
    text = bare(value)
    if _PLAIN.fullmatch(text) and text.lower() not in KEYWORDS:
        return text
    return '"' + text.replace('"', '""') + '"'


def _listed(levels: tuple[Value, ...], full: bool) -> str:
    words = [spell(level) for level in levels]
    if not full and len(words) > _MOST_LEVELS:
        shown = _MOST_LEVELS // 2
        words[shown:] = [f"{len(words) - shown:,} others"]
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} or {words[-1]}"


def _make_a_range(one: Condition, other: Condition) -> bool:
    alike = (one.column, one.or_missing) == (other.column, other.or_missing)
    return alike and {one.test[0], other.test[0]} == {"<", ">"}


def _range(one: Condition, other: Condition) -> str:
    lower, upper = (one, other) if one.test[0] == ">" else (other, one)
    start = f"{spell(lower.values[0])} {lower.test.replace('>', '<')}"
    return _or_missing(f"{start} {spell(one.column)} {upper.test} {spell(upper.values[0])}", one)


def _or_missing(words: str, condition: Condition) -> str:
    return f"({words} or is missing)" if condition.or_missing else words
