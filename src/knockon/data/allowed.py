"""Which actions were open in each row."""

from collections.abc import Mapping, Sequence

import polars as pl

from knockon.data.categories import match_levels
from knockon.data.columns import Value
from knockon.data.tables import Table


def allowed_columns(allowed: str | Mapping[str, str] | None) -> tuple[str, ...]:
    """The columns that `allowed` names."""
    if allowed is None:
        return ()
    return (allowed,) if isinstance(allowed, str) else tuple(dict.fromkeys(allowed.values()))


def allowed_mask(
    table: Table, allowed: str | Mapping[str, str], actions: Sequence[Value]
) -> pl.DataFrame:
    """One Boolean column for each action, in order, and named by `str(action)`.

    `allowed` is a column that lists the open actions between bars, or a mapping from an action to
    a 0/1 column, in which case the other actions are always open. A blank cell opens nothing.
    """
    if isinstance(allowed, str):
        cells = table.text(allowed)
        lists = cells.drop_nulls().unique()
        names = list({name for cell in lists for name in cell.split("|")})
        spelled = dict(zip(names, match_levels(names, actions), strict=True))
        opened = [{spelled[name] for name in cell.split("|")} for cell in lists]
        masks = [
            cells.is_in([cell for cell, each in zip(lists, opened, strict=True) if action in each])
            for action in actions
        ]
    else:
        columns = dict(zip(match_levels(allowed, actions), allowed.values(), strict=True))
        always = pl.repeat(True, table.height, eager=True)
        masks = [table.flags(columns[a]) if a in columns else always for a in actions]
    return pl.DataFrame(
        {str(action): mask.fill_null(False) for action, mask in zip(actions, masks, strict=True)}
    )
