"""A policy: an ordered list of rules that turns cases into decisions."""

from dataclasses import dataclass, field

from knockon.data.columns import Column, Value
from knockon.data.roles import Formats
from knockon.policies.rules import Rule


@dataclass(frozen=True)
class Score:
    """A weighted sum of numeric columns, which a condition tests by name as if it were a column."""

    name: str
    terms: tuple[tuple[str, float, float], ...]  # column, weight, stand-in for a missing value


@dataclass(frozen=True)
class Policy:
    """The first rule that holds, and whose action is allowed, decides."""

    deciding: tuple[Rule, ...]  # the rules that make the decisions, however many
    columns: tuple[Column, ...]  # the log's context
    actions: tuple[Value, ...]
    summary: tuple[Rule, ...] | None = None  # a short account, when `deciding` is too long to read
    scores: tuple[Score, ...] = ()
    allowed: str | dict[str, str] | None = None
    formats: Formats = field(default_factory=Formats)
    guarded: bool = True  # keep current practice in cases unlike any in the log
