"""Cells from comma-, semicolon-, tab- or bar-separated text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from knockon.data.cells import (
    HEADER_ROWS,
    Cells,
    data_rows,
    filled_rows,
    find_header,
    header_score,
    under_headings,
)
from knockon.data.limits import check_limit
from knockon.errors import KnockonError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for one column, whose cells may hold decimal commas
_HEAD = 500_000  # characters in which the header is looked for
_END = "\x1e"


def read_delimited(text: str, label: str, wanted: Sequence[str]) -> Cells:
    """Split `text`, whose lines end in a line feed, into columns of text."""
    head = text[:_HEAD]
    separator = _separator(head, wanted)
    top = _top_rows(head, separator)
    if not top:
        raise KnockonError(f"{label} is not a table: it has no header.")
    index = find_header([row for row, _ in top], wanted)
    headings, lines = top[index]
    check_limit(len(headings), "columns", label)
    if len(headings) == 1 and separator in ",;":
        separator = _NO_SEPARATOR
    start = sum(map(len, islice(io.StringIO(head), lines)))
    frame = _split(text[start:], separator, headings, label, lines)
    frame, names = under_headings(frame.get_columns(), headings)
    places = pl.int_range(lines + 1, lines + 1 + frame.height, eager=True)
    return data_rows(Cells(frame, names, places, "line {}", separator))


def _separator(head: str, wanted: Sequence[str]) -> str:
    if declared := re.match(r'"?sep=([ -~\t])', head, re.IGNORECASE):
        return declared[1]
    present = [sign for sign in _SEPARATORS if sign in head]
    if len(present) < 2:
        return present[0] if present else ","
    # The wanted names usually settle it, which spares an import as slow as that of Polars.
    scores = {
        sign: max(
            ((header_score(row, wanted), len(row)) for row, _ in _top_rows(head, sign)),
            default=((0, 0), 0),
        )
        for sign in present
    }
    best = max(present, key=scores.__getitem__)
    if scores[best][0][0]:
        return best
    from clevercsv import Detector

    sample = "".join(islice(io.StringIO(head), HEADER_ROWS))
    dialect = Detector().detect(sample, delimiters=present)
    return str(dialect.delimiter) if dialect and dialect.delimiter in present else best


def _top_rows(head: str, separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the number of its last line."""
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for row in islice(reader, HEADER_ROWS):
            if not (row and row[0].lower().startswith("sep=")):
                rows.append((row, reader.line_num))
    except csv.Error:
        pass  # reported, with its line, when the body is split
    return rows


def _split(body: str, separator: str, headings: list[str], label: str, above: int) -> pl.DataFrame:
    schema = {str(number): pl.String for number in range(len(headings))}
    rows = _checked_rows(body, separator, headings, label, above)
    frame = _split_quickly(body, separator, list(schema))
    if frame is None:
        parts = [pl.DataFrame(schema=schema)]
        while batch := list(islice(rows, 100_000)):
            parts.append(pl.DataFrame(batch, schema=schema, orient="row"))
        return pl.concat(parts)
    # Polars pads a short line silently, so where the separators don't add up, check each line.
    if frame[:, -1].has_nulls():
        inside = pl.all().str.count_matches(separator, literal=True).sum()
        between = body.count(separator) - (sum(frame.select(inside).row(0)) if '"' in body else 0)
        if between != (frame.width - 1) * filled_rows(frame).sum():
            for _ in rows:
                pass
    return frame


def _split_quickly(body: str, separator: str, names: list[str]) -> pl.DataFrame | None:
    """None if the text has loose quotes or long lines, which Polars cannot read or place."""
    if '"' in body and f'{separator} "' in body:
        return None
    try:
        return pl.read_csv(
            body.encode(),
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(names, pl.String),
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None


def _checked_rows(
    body: str, separator: str, headings: list[str], label: str, above: int
) -> Iterator[list[str | None]]:
    """Yield rows as wide as the header, and stop at the first that is damaged."""
    width = len(headings)
    needed = max((n for n, heading in enumerate(headings, start=1) if heading.strip()), default=0)
    reader = csv.reader(io.StringIO(body + _END), delimiter=separator, skipinitialspace=True)
    line = above + 1
    short = []
    try:
        for row in reader:
            if row == [_END]:
                break
            if row and row[-1].endswith(_END):
                raise csv.Error
            if len(row) != width:
                ragged = f"Line {line} of {label} has {len(row)} cells, but the header has {width}."
                if "".join(row[width:]).strip():
                    raise KnockonError(f"{ragged} Put quotes round a cell that has {separator!r}.")
                if len(row) < needed and "".join(row).strip():
                    short.append(ragged)
                row = (row + [""] * width)[:width]
            yield [cell or None for cell in row]
            line = above + reader.line_num + 1
    except csv.Error:
        raise KnockonError(f"Line {line} of {label} opens a quote that is never closed.") from None
    # Some programs leave out the blank cells that end a line; they do so throughout.
    if len(short) == 1 or (short and needed == width and f"{separator}\n" in body):
        raise KnockonError(f"{short[0]} The file may be cut short or damaged.")
