"""Refusing context that was not known before the decision."""

import math

import numpy as np
import polars as pl

from knockon.arrays import Floats
from knockon.data.actions import Actions
from knockon.data.categories import meaning
from knockon.data.names import fold
from knockon.errors import KnockonError

ADVICE = "Context is what was known before the decision: leave it out of `context`."
_SURPRISE = 12.0  # a pattern less likely than exp(-12) is no coincidence
_STRAYS = 0.05  # the share of exceptions that a telltale pattern of gaps may have


def check_leaks(
    column: pl.Series, actions: Actions, reward: Floats, propensity: Floats | None
) -> None:
    """Stop if a context column gives away the row's own reward or action."""
    if _copies(column, reward):
        problem = "is a copy of the reward"
    elif _relabels(column, actions, propensity):
        problem = "is the action under another name"
    elif filled := _filled_only_for(column, actions):
        problem = f"is filled only when the action is {filled}, so its gaps reveal the action"
    else:
        return
    raise KnockonError(f'Column "{column.name}" {problem}. {ADVICE}')


def _surprise(rows: int, marked: int) -> float:
    """Minus the log of the chance of marking just the right rows at random."""
    return math.lgamma(rows + 1) - math.lgamma(marked + 1) - math.lgamma(rows - marked + 1)


def _copies(column: pl.Series, values: Floats) -> bool:
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return False
    if not np.array_equal(column.cast(pl.Float64).to_numpy(), values, equal_nan=True):
        return False
    middle = np.nanmedian(values)
    unusual = int(max((values > middle).sum(), (values < middle).sum()))
    return _surprise(len(values), unusual) > _SURPRISE


def _relabels(column: pl.Series, actions: Actions, propensity: Floats | None) -> bool:
    """A flag may well decide the action, so matching it one to one is not enough to refuse."""
    if actions.edges is not None:
        return _copies(column, actions.cells.to_numpy())
    count = len(actions.levels)
    if column.head(1000).n_unique() > count or not 1 < column.n_unique() <= count:
        return False
    pairs = pl.DataFrame({"value": column, "action": actions.index}).unique()
    if not pairs.height == pairs["value"].n_unique() == pairs["action"].n_unique():
        return False
    if propensity is not None and -np.log(propensity).sum() > _SURPRISE + math.lgamma(count + 1):
        return True  # the log says that chance had a part, so nothing known before could tell
    return all(
        isinstance(value, str)
        and isinstance(meaning(value), str)
        and fold(value) == fold(str(actions.levels[index]))
        for value, index in pairs.rows()
    )


def _filled_only_for(column: pl.Series, actions: Actions) -> str:
    rows, gaps = len(column), column.null_count()
    if _surprise(rows, gaps) <= _SURPRISE:
        return ""
    taken = np.bincount(actions.index)
    filled = np.bincount(actions.index, column.is_not_null().to_numpy())
    if np.minimum(filled, taken - filled).sum() > _STRAYS * min(gaps, rows - gaps):
        return ""
    return " or ".join(f'"{actions.levels[index]}"' for index in np.flatnonzero(2 * filled > taken))
