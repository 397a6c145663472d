"""From boxes of bins to rules in the user's own columns and units."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from knockon.arrays import Flags
from knockon.data.columns import Value
from knockon.data.encoding import Scale
from knockon.improve.models import KEEP
from knockon.improve.rule_lists import BoxRule
from knockon.policies.rules import Condition, Rule


def phrase(rule: BoxRule, scales: Sequence[Scale], actions: tuple[Value, ...]) -> Rule:
    conditions = [
        c for column in sorted(rule.box) for c in _tests(scales[column], rule.box[column])
    ]
    return Rule(tuple(conditions), None if rule.action == KEEP else actions[rule.action])


def _tests(scale: Scale, bins: Flags) -> list[Condition]:
    name, gaps = scale.column.name, scale.column.has_gaps
    missing = bool(bins[-1]) and gaps
    # The bin for a category's rarer levels is empty unless the column has too many to name.
    named = len(scale.levels) if scale.exact else len(bins) - 1
    held = bins[:-1] if scale.ordered else bins[:named]
    if not held.any():
        return [Condition(name, "missing")]
    if held.all():
        return [Condition(name, "present")] if gaps and not missing else []
    if not scale.ordered:
        negate = held[-1] if len(held) > len(scale.levels) else held.sum() > max(3, len(held) / 2)
        levels = tuple(level for level, on in zip(scale.levels, held, strict=False) if on != negate)
        return [Condition(name, "not in" if negate else "in", levels, missing)]
    low, high = np.flatnonzero(held)[[0, -1]]
    if scale.column.kind == "integer" and scale.exact and low == high and scale.size <= 4:
        return [Condition(name, "in", (int(scale.centres[low]),), missing)]
    tests = []
    if low > 0:
        tests.append(Condition(name, ">", _value(scale, scale.edges[low - 1]), missing))
    if high < len(scale.edges):
        tests.append(Condition(name, "<=", _value(scale, scale.edges[high]), missing))
    return tests


def _value(scale: Scale, edge: float) -> Value:
    if scale.column.kind == "date":
        return (datetime(1970, 1, 1) + timedelta(days=edge)).date().isoformat()
    if scale.column.kind == "datetime":
        return (datetime(1970, 1, 1) + timedelta(seconds=edge)).isoformat(sep=" ")
    return int(edge) if edge == int(edge) and abs(edge) < 1e15 else float(edge)
