"""CSV that is safe to open in a spreadsheet."""

import polars as pl

_FORMULA = r"^\s*[=+\-@]"
# A sign and then only digits, separators and units: -5, +1.234,5, -3e-2, -$4, -10%, or a lone dash.
_SIGNED_NUMBER = r"^\s*[+\-][\p{Sc}\d.,'\s%]*([eE][+\-]?\d+)?\s*$"


def as_csv(table: pl.DataFrame) -> str:
    """The table as CSV, with an apostrophe before any text that would be run as a formula."""
    header = pl.DataFrame([[name] for name in _as_text(pl.Series(table.columns))], orient="col")
    body = pl.DataFrame([_as_text(column) for column in table])
    return header.write_csv(include_header=False) + body.write_csv(include_header=False)


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):  # CSV has no such type
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        column = pl.Series(column.name, cells, pl.String)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return ("'" + text).zip_with(runs.fill_null(False), text).alias(column.name)
