"""Cells from an Excel workbook."""

import io
import zipfile
from collections.abc import Sequence

import fastexcel
import polars as pl

from knockon.data.cells import (
    HEADER_ROWS,
    Cells,
    data_rows,
    find_header,
    header_score,
    under_headings,
)
from knockon.data.limits import check_limit
from knockon.data.names import fold, listing, suggestion
from knockon.errors import KnockonError


def read_workbook(
    data: bytes, label: str, wanted: Sequence[str], sheet: str | None, fallback: str | None
) -> Cells:
    """Read `sheet`, or else the one sheet that has the wanted columns."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_limit(sum(part.file_size for part in archive.infolist()), "bytes", label)
        book = fastexcel.read_excel(data)
        texts = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in _sheet_names(book.sheet_names, sheet, label)
        }
        name = _choose(texts, label, wanted, fallback)
        return _cells(book, name, pl.DataFrame(texts[name]), wanted)
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise KnockonError(f"{label} is damaged, or is not an xlsx workbook.") from error


def _sheet_names(names: list[str], sheet: str | None, label: str) -> list[str]:
    if sheet is None:
        return names
    if found := [name for name in names if fold(name) == fold(str(sheet))]:
        return found
    raise KnockonError(f'{label} has no sheet "{sheet}". {suggestion(str(sheet), names, "sheets")}')


def _choose(
    texts: dict[str, fastexcel.ExcelSheet], label: str, wanted: Sequence[str], fallback: str | None
) -> str:
    scores = {}
    for name, text in texts.items():
        if top := pl.DataFrame(text).head(HEADER_ROWS).rows():
            scores[name] = max(header_score(row, wanted) for row in top), text.visible == "visible"
    if not scores:
        raise KnockonError(f"{label} is empty.")
    best = max(scores.values())
    tied = [name for name, score in scores.items() if score == best]
    if len(tied) == 1 or not any(best[0]):
        return max(tied, key=lambda name: texts[name].height)
    if fallback in tied:
        return fallback
    raise KnockonError(
        f"The sheets {listing(tied)} of {label} all have these columns. Choose one with `sheet`."
    )


def _cells(
    book: fastexcel.ExcelReader, name: str, text: pl.DataFrame, wanted: Sequence[str]
) -> Cells:
    header = find_header(text.head(HEADER_ROWS).rows(), wanted)
    body = text.slice(header + 1)
    columns = body.get_columns()
    if body.height:
        typed = book.load_sheet(
            name, header_row=None, skip_rows=header + 1, schema_sample_rows=None
        )
        columns = list(map(_exact, columns, pl.DataFrame(typed)))
    frame, headings = under_headings(columns, text.row(header))
    places = pl.int_range(header + 2, header + 2 + body.height, eager=True)
    sheet = name if len(book.sheet_names) > 1 else None
    return data_rows(Cells(frame, headings, places, sheet=sheet))


def _exact(text: pl.Series, typed: pl.Series) -> pl.Series:
    """Read as text, numbers lose digits; read by type, words such as "None" are lost."""
    if typed.dtype.is_float() and (typed == typed.round()).all():
        whole = typed.cast(pl.Int64, strict=False)
        typed = whole if whole.null_count() == typed.null_count() else typed
    if typed.null_count() == text.null_count():
        return typed
    return typed.cast(pl.String).zip_with(typed.is_not_null(), text)
