"""Numbers, dates and labels, as they are typed in a column."""

from datetime import date, datetime

import polars as pl
import pytest

from knockon.data.allowed import allowed_mask
from knockon.data.columns import Column
from knockon.data.roles import Formats
from knockon.data.tables import UNSTATED, read_table
from knockon.errors import KnockonError


def table(*cells, formats=UNSTATED, fallback=UNSTATED, **others):
    return read_table(pl.DataFrame({"x": cells, **others}), (), formats, fallback)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2 ", "NA", "-", "", "#N/A", "None"], [1, 2, None, None, None, None, None]),
        (["1"] * 500 + ["7.6"], [1] * 500 + [7.6]),
        (["1,5", "1.234"], [1.5, 1234]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1\xa0234,5", "\u22123"], [1234.5, -3]),
        (["$1,200.50", "($3)", "-$4", "5-"], [1200.5, -3, -4, -5]),
        (["12,5 €", "EUR 3"], [12.5, 3]),
        (["7%", "0.7 %"], [0.07, 0.007]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["TRUE", "false", "yes", "NA"], [True, False, True, None]),
        (["Yes", "no", "yes ", "Yes"], ["Yes", "no", "Yes", "Yes"]),
        (["Email", "email ", "Email", "EMAIL."], ["Email"] * 4),
        (["NA", "EU", "none", "n/a"], ["NA", "EU", "none", None]),
        (["T", "F", "N"], ["T", "F", "N"]),
        (["8_15", "16-19", "55+"], ["8_15", "16-19", "55+"]),
        (["", None], [None, None]),
    ],
)
def test_inference(cells, values):
    assert table(*cells).read("x").to_list() == values


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("2024/3/14", date(2024, 3, 14)),
        ("14.03.24", date(2024, 3, 14)),
        ("3/14/2024 0:00", date(2024, 3, 14)),
        ("14-Mar-24", date(2024, 3, 14)),
        ("Thursday, March 14th, 2024", date(2024, 3, 14)),
        ("14. März 2024", date(2024, 3, 14)),
        ("2024-03-14T00:00:00+01:00", date(2024, 3, 14)),
        ("2024-03", date(2024, 3, 1)),
        ("Mar 2024", date(2024, 3, 1)),
        ("03/2024", date(2024, 3, 1)),
        ("2024-Q2", date(2024, 4, 1)),
        ("2024-W05", date(2024, 1, 29)),
        ("3/14/2024 12:30 AM", datetime(2024, 3, 14, 0, 30)),
        ("2024-03-14 23:30:01.5-02:00", datetime(2024, 3, 15, 1, 30, 1, 500_000)),
    ],
)
def test_dates(cell, value):
    assert table(cell, None).read("x").to_list() == [value, None]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "lots"], r'"x" has "lots" in row 2 .*mostly numbers.*`categorical`'),
        (["5", "1,234"], r'"x" has "1,234" in row 1 .*1.234 or 1234.*`decimal`'),
        (["01/01/2024", "01/02/2024"], r'"01/02/2024" in row 1 .*01 February.*`date_order`'),
        (["2024-01-30", "2024-01-31", "2024-02-30"], r'"2024-02-30" in row 2 .*not a date'),
        (["13/01/2024", "14/01/2024", "01/15/2024"], r'"01/15/2024" in row 2 .*not a date'),
    ],
)
def test_nothing_is_guessed(cells, message):
    with pytest.raises(KnockonError, match=message):
        table(*cells).read("x")


def test_a_point_may_group_thousands_in_a_semicolon_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("x;y\n1.234;a\n")
    with pytest.raises(KnockonError, match="`decimal`"):
        read_table(path, ["x"]).read("x")
    path.write_text("x;y\n1.234;0,5\n")
    assert read_table(path, ["x"]).read("x")[0] == 1234


def test_what_settles_an_ambiguous_date():
    february, january = date(2024, 2, 1), date(2024, 1, 2)
    dmy = Formats(date_order="dmy")
    assert table("01/02/2024", formats=dmy).read("x")[0] == february
    assert table("01/02/2024", fallback=dmy).read("x")[0] == february
    settled = table("01/02/2024", fallback=dmy, other=["01/31/2024"])
    assert settled.read("x")[0] == january
    assert settled.formats.date_order == "mdy"
    with pytest.raises(KnockonError, match='not a date when `date_order` is "dmy"'):
        table("01/31/2024", formats=dmy).read("x")


@pytest.mark.parametrize(
    ("levels", "cells", "values"),
    [
        (
            ("Basic", "Plus"),
            [" basic", "PLUS", "gold", "", "NA"],
            ["Basic", "Plus", "gold", None, None],
        ),
        (("1", "3+"), [1.0, None], ["1", None]),
        (("007", "010"), [7, 10], ["007", "010"]),
        ((1, 2), ["1.0", "02", "9", "other", "NA"], [1, 2, 9, 0, None]),
        ((1, 2), [1.0, 1.5], [1, 0]),
        ((0.5, 1.5), ["0,5", "2"], [0.5, 2]),
        ((False, True), ["yes", "0", "TRUE", ""], [True, False, True, None]),
        (("no", "yes"), [True, False], ["yes", "no"]),
        (("F", "M"), ["f", "N"], ["F", "N"]),
        (("a", "b"), [None], [None]),
    ],
)
def test_cases_take_the_logs_levels(levels, cells, values):
    read = table(*cells).read_as(Column("X", "category", levels))
    assert (read.name, read.dtype, read.to_list()) == ("X", pl.Series(levels).dtype, values)


@pytest.mark.parametrize(
    ("kind", "dtype"), [("integer", pl.Float64), ("date", pl.Date), ("datetime", pl.Datetime)]
)
def test_blank_cases(kind, dtype):
    for cell in (None, "", float("nan")):
        read = table(cell).read_as(Column("x", kind))
        assert read.dtype == dtype
        assert read.to_list() == [None]


def test_text_among_numeric_cases():
    with pytest.raises(KnockonError, match=r'"x" has "ten" in row 1 .*not a number'):
        table("1", "ten").read_as(Column("x", "number"))


def test_allowed_mask():
    listed = allowed_mask(table("Call | none", "none|fax", None), "x", ("call", "none"))
    assert listed.rows() == [(True, True), (False, True), (False, False)]
    mapped = allowed_mask(table("yes", "0", ""), {"1": "x"}, (0, 1))
    assert mapped.to_dict(as_series=False) == {"0": [True] * 3, "1": [True, False, False]}
