"""Cells from a pandas, Polars or Arrow frame. Neither pandas nor pyarrow is imported."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import polars as pl

from knockon.data.cells import Cells, under_headings
from knockon.data.dates import plain_moments
from knockon.data.limits import check_limit
from knockon.errors import KnockonError


def read_frame(source: Any) -> Cells:
    """Every row is kept, even a blank one, so that answers line up with the caller's rows."""
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_pandas(source)
    try:
        if isinstance(source, pl.LazyFrame):
            source = source.collect()
        elif not isinstance(source, pl.DataFrame):
            if not hasattr(source, "__arrow_c_stream__") or hasattr(source, "dtype"):
                raise KnockonError(
                    "A table is the path of a file, or a pandas, Polars or Arrow frame; "
                    f"this is of type {type(source).__name__}."
                )
            source = pl.DataFrame(source)
    except pl.exceptions.PolarsError as error:
        raise KnockonError(f"The frame cannot be read: {str(error).splitlines()[0]}") from error
    frame, headings = under_headings(source.get_columns(), source.columns)
    places = pl.int_range(source.height, eager=True)
    return Cells(frame, headings, places, "row {} (counting from 0)")


def from_objects(values: Sequence[Any]) -> pl.Series:
    """A column of Python values: typed if they are of one type, and otherwise as text."""
    types = set(map(type, values)) - {type(None)}
    if types <= {str}:
        return pl.Series(values, dtype=pl.String)
    if types in ({bool}, {float}, {date}):
        return pl.Series(values)
    return pl.Series([None if value is None else _text(value) for value in values], dtype=pl.String)


def _text(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        return "|".join(map(str, value))
    return str(value)


def _from_pandas(source: Any) -> Cells:
    check_limit(source.shape[0], "rows", "The table")
    check_limit(source.shape[1], "columns", "The table")
    headings = [str(name) for name in source.columns]
    columns = [_pandas_column(column) for _, column in source.items()]
    index = source.index
    for level, name in enumerate(index.names):
        if name is not None and str(name) not in headings:
            headings.append(str(name))
            columns.append(_pandas_column(index.get_level_values(level).to_series()))
    frame, names = under_headings(columns, headings)
    if index.dtype.kind == "i" and index.is_unique:
        return Cells(frame, names, _pandas_column(index.to_series()))
    return Cells(frame, names, pl.int_range(len(index), eager=True), "row {} (counting from 0)")


def _pandas_column(column: Any) -> pl.Series:
    dtype = column.dtype
    if dtype.name == "category":
        codes = pl.Series(column.cat.codes.to_numpy()).cast(pl.Int64)
        levels = _pandas_column(column.cat.categories.to_series())
        return levels.extend_constant(None, 1).gather(codes)  # a gap's code is -1
    if dtype.name.startswith("period"):
        return _pandas_column(column.dt.start_time)
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(column.array.__arrow_array__())
    if getattr(dtype, "tz", None) is not None:
        # pandas applies the zone, as it may be one that Polars cannot name.
        local = plain_moments(_pandas_column(column.dt.tz_localize(None)))
        return local if local.dtype == pl.Date else _pandas_column(column.dt.tz_convert(None))
    if dtype.kind in "Mm":
        return pl.Series(column.to_numpy().astype(f"{dtype.kind}8[us]"))
    if dtype.kind in "biuf" and type(dtype).__module__.startswith("numpy"):
        values = column.to_numpy(dtype="float64" if dtype.kind == "f" else dtype.name)
        return pl.Series(values, nan_to_null=True)
    values = column.to_numpy(dtype=object, copy=True)
    values[column.isna().to_numpy()] = None
    return from_objects(values.tolist())
