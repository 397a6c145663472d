"""Dates and times as people write them, read in each order of day and month that is possible."""

import re
from datetime import date
from typing import Literal

import polars as pl

Order = Literal["dmy", "mdy", "ymd"]

_MONTH_NAMES = (
    "january januar janvier enero gennaio januari janeiro",
    "february februar février febrero febbraio februari fevereiro",
    "march märz mrz mars marzo maart mrt março",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}
_FILLER = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|de)\b"
_PARTS = (
    r"^(?<day>.*?\d)\.?(?:(?:t|,? (?:at )?|_)(?<hour>\d{1,2}):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-5]\d(?:[.,]\d+)?))? ?(?:(?<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?)?$"
)


def parse_dates(text: pl.Series, order: Order | None) -> dict[Order, pl.Series]:
    """Each reading of `text`, null where a cell fails it; none if these are plainly not dates."""
    values = text.drop_nulls().unique(maintain_order=True)
    orders: list[Order] = [order] if order else ["dmy", "mdy"]
    if not order and values.str.contains(r"^\d\d-\d\d-\d\d\b").any():
        orders.append("ymd")
    probe = _split(values.gather_every(len(values) // 50 + 1))["day"].drop_nulls()
    if not any(_day(day, each) for day in probe for each in ("dmy", "mdy", "ymd")):
        return {}
    parts = _split(values)
    days = parts["day"].drop_nulls().unique()
    readings = {}
    for each in orders:
        dates = pl.Series([_day(day, each) for day in days], dtype=pl.Date)
        moments = parts["day"].replace_strict(days, dates, default=None)
        if not (parts["clock"] == 0).all() or parts["clock"].has_nulls():
            since_midnight = (parts["clock"] - parts["offset"]).cast(pl.Duration("us"))
            moments = moments.cast(pl.Datetime("us")) + since_midnight
        readings[each] = text.replace_strict(values, moments, default=None)
    return readings


def plain_moments(moments: pl.Series) -> pl.Series:
    """Dates if every time is a local midnight, and otherwise times in UTC with no zone."""
    if (moments.dt.time().cast(pl.Int64) == 0).all():
        return moments.dt.date()
    if getattr(moments.dtype, "time_zone", None):
        moments = moments.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return moments.dt.cast_time_unit("us")


def _split(values: pl.Series) -> pl.DataFrame:
    """The date as text; the time of day and the zone's offset in microseconds."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    half, hour = pl.col("half"), number("hour")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    clock = 3600 * hour + 60 * number("minute") + number("second")
    east = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    offset = east * (3600 * number("hours") + 60 * number("minutes"))
    parts = values.str.to_lowercase().str.replace_all(r"\s+", " ").str.extract_groups(_PARTS)
    return parts.struct.unnest().select(
        "day",
        clock=pl.when(clock <= 86400).then(1e6 * clock).round().cast(pl.Int64),
        offset=(1e6 * offset).cast(pl.Int64),
    )


def _day(text: str, order: str) -> date | None:
    """A date; a month, a quarter or a week stands for its first day."""
    try:
        if found := re.fullmatch(r"(\d{4})[-/ ]?w(\d\d?)", text):
            return date.fromisocalendar(int(found[1]), int(found[2]), 1)
        if found := re.fullmatch(r"(\d{4})[-/ ]?q(\d)|q(\d)[-/ ]?(\d{4})", text):
            return date(int(found[1] or found[4]), 3 * int(found[2] or found[3]) - 2, 1)
        year, month, day = _fields(text, order)
        if len(year) == 2:
            year = ("19" if year >= "69" else "20") + year
        fits = len(year) == 4 and year >= "1600" and len(month) <= 2 and len(day) <= 2
        return date(int(year), int(month), int(day)) if fits else None
    except (ValueError, OverflowError):
        return None


def _fields(text: str, order: str) -> tuple[str, str, str]:
    """Year, month and day. Raises ValueError if the text has not got the parts of a date."""
    if found := re.fullmatch(r"(\d{4})m(\d\d)()", text):
        return found[1], found[2], "1"
    tokens = re.findall(r"\d+|[^\W\d]+|[^-/.,'\s]", re.sub(_FILLER, " ", text))
    if month := next((token for token in tokens if token in _MONTHS), None):
        tokens.remove(month)
        day, year = ["1", *tokens] if len(tokens) == 1 else tokens
        if len(day) == 4:
            day, year = year, day
        return year, str(_MONTHS[month]), day
    if len(tokens) == 2:
        month, year = sorted(tokens, key=len)
        if len(year) != 4 or len(month) > 2 or not re.search("[-/]", text):
            raise ValueError(text)
        return year, month, "1"
    first, second, third = tokens
    if len(first) == 4 or order == "ymd":
        return first, second, third
    return (third, second, first) if order == "dmy" else (third, first, second)
