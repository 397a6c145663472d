"""A log's actions: their spellings, their order, and each row's."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from knockon.arrays import Ints
from knockon.data.bands import band_edges, cut
from knockon.data.categories import in_order, match_levels, meaning, positions
from knockon.data.columns import Value
from knockon.data.limits import check_limit
from knockon.data.roles import Roles
from knockon.data.tables import Table
from knockon.errors import KnockonError

_MOST_AMOUNTS = 30  # a numeric action with more values than this is an amount, not a choice
_BANDS = "Set `bands` to a count, such as 4, or to the edges of the ranges to compare."
_BLANK = (
    "Every row needs an action. If a blank means that nothing was done, "
    'set `idle` to a name for that, such as "none".'
)


@dataclass(frozen=True, eq=False)
class Actions:
    """The actions of a log. The idle one is among them even if no row has it yet."""

    levels: tuple[Value, ...]
    index: Ints
    cells: pl.Series  # the column, cleaned; under `bands`, still the amounts
    idle: int | None = None
    idle_cell: Value | None = None
    edges: tuple[float, ...] | None = None


def read_actions(table: Table, roles: Roles, spellings: tuple[Value, ...]) -> Actions:
    """Read the action column, writing any action that is among `spellings` as it is there."""
    if roles.bands is not None:
        return _read_bands(table, roles, roles.bands)
    cells = table.labels(roles.action)
    if cells.dtype == pl.String:  # a region may be called NA, but an action is not
        cells = cells.set(cells.is_in(["NA", "Na", "na"]).fill_null(False), None)
    if roles.idle is None:
        table.refuse(roles.action, cells.is_null(), _BLANK)
    logged = in_order(cells)
    _check_count(logged, cells.count(), roles, spellings)
    values: list[Value] = logged.to_list()
    idle = None
    if roles.idle is not None:
        idle = _idle_among(roles.idle, values)
        values += [] if idle in values else [idle]
    levels = _respell(values, spellings)
    column = _one_type(levels)
    ordered = in_order(column)
    rank = positions(column, ordered)
    index = positions(cells, logged) if len(logged) else cells.cast(pl.Int64)
    idle_rank = None if idle is None else rank[values.index(idle)]
    index = rank.gather(index).fill_null(idle_rank or 0)
    by_rank = dict(zip(rank, levels if spellings else column, strict=True))
    return Actions(
        tuple(by_rank[place] for place in range(len(ordered))),
        index.to_numpy(),
        ordered.gather(index).rename(roles.action),
        idle_rank,
        None if idle_rank is None else ordered[idle_rank],
    )


def _check_count(logged: pl.Series, rows: int, roles: Roles, spellings: tuple[Value, ...]) -> None:
    count = len(logged)
    many = count > _MOST_AMOUNTS or count > max(10, rows / 2)
    if many and roles.action not in roles.categorical and len(spellings) < count:
        amounts = logged.cast(pl.String).str.contains(r"^\W*\d[\d.,\s]*(?:e-?\d+)?\W*$").all()
        if amounts:
            raise KnockonError(
                f'The action "{roles.action}" is a number with {count:,} different values, too '
                f"many to compare. {_BANDS} If they are codes, list it in `categorical`."
            )
    check_limit(count, "actions", f'Column "{roles.action}"', "Group the rare ones.")


def _idle_among(idle: Value, values: list[Value]) -> Value:
    """The idle action as the log writes it; a command line gives even a number as text."""
    if isinstance(idle, str) and not idle.strip():
        raise KnockonError('`idle` must be a name for doing nothing, such as "none".')
    if (logged := match_levels([idle], values)[0]) is not None:
        return logged
    number = meaning(idle)
    if values and not isinstance(values[0], str) and type(number) in (int, float):
        return number
    return idle


def _respell(values: list[Value], spellings: tuple[Value, ...]) -> list[Value]:
    found = match_levels(values, spellings)
    return [value if match is None else match for value, match in zip(values, found, strict=True)]


def _one_type(values: list[Value]) -> pl.Series:
    types = set(map(type, values))
    if types == {int, float}:
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series(values if len(types) == 1 else [str(value) for value in values])


def _read_bands(table: Table, roles: Roles, bands: int | tuple[float, ...]) -> Actions:
    cells = table.numbers(roles.action, "`bands` needs a numeric action.").cast(pl.Float64)
    table.refuse(roles.action, cells.is_infinite(), "An action must be finite.")
    if roles.idle is None or not cells.count():
        table.refuse(roles.action, cells.is_null(), _BLANK)
    edges = band_edges(cells.drop_nulls().to_numpy(), bands)
    band, names = cut(cells.to_numpy(), edges)
    levels: list[Value] = list(names)
    idle, idle_cell = None, None
    if roles.idle is not None:
        value = _idle_among(roles.idle, [0.0])
        if isinstance(value, str):
            idle = len(levels)
            levels.append(value)
        else:
            idle_cell = float(value)
            idle = int(cut(np.array([idle_cell]), edges)[0][0])
        band[cells.is_null().to_numpy()] = idle
        cells = cells if idle_cell is None else cells.fill_null(idle_cell)
    return Actions(tuple(levels), band, cells, idle, idle_cell, edges)
