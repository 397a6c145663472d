"""Files and frames, however they are written, give the same cells or one clear error."""

import gzip
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from knockon.data import limits
from knockon.data.roles import Formats
from knockon.data.tables import read_table
from knockon.errors import KnockonError

CLEAN = "city,spend,day\nZürich,1234.5,2024-01-13\nSão Paulo,7,2024-02-01\n"
EXPECTED = pl.DataFrame(
    {
        "city": ["Zürich", "São Paulo"],
        "spend": [1234.5, 7.0],
        "day": [date(2024, 1, 13), date(2024, 2, 1)],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(content, wanted=(), name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, wanted, **options)

    return read


def assert_expected(table):
    assert pl.DataFrame({name: table.read(name) for name in EXPECTED.columns}).equals(EXPECTED)


@pytest.mark.parametrize("wanted", [(), ("city", "spend"), ("sp*",)])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\r\n"),
        CLEAN.replace(",", " ,\xa0"),
        CLEAN.replace("Zürich,1234.5", '"Zürich" , "$1,234.50"'),
        CLEAN.replace("São", "city,spend,day\nSão"),
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        "Sales,,\n\n" + CLEAN.replace("\n", "\n\n,,\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Sales, 2024\nCITY;Spend;Day\nZürich;1.234,5;13.01.2024\nSão Paulo;7;01.02.2024\n",
    ],
)
def test_every_spelling_of_a_file_gives_the_same_table(read, content, wanted):
    assert_expected(read(content, wanted))


@pytest.mark.parametrize("kind", ["parquet", "ndjson", "excel"])
def test_file_types(tmp_path, kind):
    getattr(EXPECTED, f"write_{kind}")(tmp_path / "table.data")
    assert_expected(read_table(tmp_path / "table.data"))


@pytest.mark.parametrize("form", ["clone", "lazy", "to_pandas", "to_arrow"])
def test_frames(form):
    assert_expected(read_table(getattr(EXPECTED, form)()))


def test_awkward_pandas_columns():
    frame = pd.DataFrame(
        {
            7: [1, "2.5", None],
            "plan": pd.Categorical(["a", None, "b"]),
            "count": pd.array([1, pd.NA, 3], dtype="Int64"),
            "month": pd.PeriodIndex(["2024-01", None, "2024-03"], freq="M"),
            "local": pd.to_datetime(["2024-03-30", pd.NaT, "2024-04-01"]).tz_localize("CET"),
            "flag": [True, np.nan, False],
            "junk": [{}, object(), 1j],
        },
        index=pd.Index([10, 20, 30], name="key"),
    )
    table = read_table(frame)
    assert {name: table.read(name).to_list() for name in table.names if name != "junk"} == {
        "7": [1, 2.5, None],
        "plan": ["a", None, "b"],
        "count": [1, None, 3],
        "month": [date(2024, 1, 1), None, date(2024, 3, 1)],
        "local": [date(2024, 3, 30), None, date(2024, 4, 1)],
        "flag": [True, None, False],
        "key": [10, 20, 30],
    }
    assert table.where(1) == "row 20"


def test_pandas_needs_no_pyarrow():
    code = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from knockon.data.tables import read_table
table = read_table(pd.DataFrame({"a": ["x", None], "b": pd.Categorical(["y", "z"])}))
assert [*table.read("a"), *table.read("b")] == ["x", None, "y", "z"]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_small_file_needs_no_slow_import(tmp_path):
    (tmp_path / "cases.csv").write_text("a;b\n1,5;x\n")
    code = """
import sys
from knockon.data.allowed import allowed_mask
from knockon.data.tables import read_table
table = read_table("cases.csv", ["a"])
assert [*table.read("a"), *table.read("b")] == [1.5, "x"]
assert not {"numpy", "clevercsv", "fastexcel", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)


def test_a_frame_keeps_its_blank_rows():
    assert read_table(pl.DataFrame({"a": [1, None, 3]})).height == 3


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("cell", ["£", "€5 off", "°C"])
def test_symbols_do_not_mislead_the_decoding(read, cell, encoding):
    assert read(f"a,b\n1,{cell}\n2,{cell}\n".encode(encoding)).read("b")[0] == cell


def test_one_column(read):
    assert read('spend\n1,5\n""\n2\n', ["spend"]).read("spend").to_list() == [1.5, None, 2]


def test_places_count_titles_blank_lines_and_broken_cells(read):
    table = read('Title\n\na,b\n1,"x\ny"\n\n2,z\n', ["a"])
    assert [table.where(0), table.where(1)] == ["line 4", "line 7"]


def test_inch_marks_are_not_quotes(read):
    assert read('a,b\n1,5" pipe\n2,6" pipe\n').read("b").to_list() == ['5" pipe', '6" pipe']


def test_blank_cells_may_be_left_off_every_line(read):
    assert read("a,b,c\n1,2\n3,4,5\n6,7\n").read("c").to_list() == [None, 5, None]


def test_json_lines_with_mixed_types_and_lists(read):
    table = read('{"a": 1, "b": ["x", "y"]}\n\n{"a": true}\n')
    assert table.flags("a").to_list() == [True, True]
    assert table.text("b").to_list() == ["x|y", None]
    assert table.where(1) == "line 3"


def test_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        for name in ("2023", "2024"):
            sheet = book.add_worksheet(name)
            sheet.write(0, 0, "Offers")
            for row, cells in enumerate([("tiny", "offer"), (1.5e-12, 5), ("n/a", "None")], 2):
                sheet.write_row(row, 1, cells)
    with pytest.raises(KnockonError, match=r'"2023", "2024".*`sheet`'):
        read_table(path, ["offer"])
    with pytest.raises(KnockonError, match='Did you mean "Notes"'):
        read_table(path, formats=Formats(sheet="note"))
    table = read_table(path, ["offer"], Formats(sheet="2024"))
    assert table.read("tiny").to_list() == [1.5e-12, None]
    assert table.labels("offer").to_list() == ["5", "None"]
    assert table.where(1) == "row 5"


def test_names(read):
    table = read(" Tenure ,x_1,x_2,cost [$],twin,twin\n1,2,3,4,5,6\n", ["tenure"])
    assert table.expand(["TENURE", "X_*", "x_1", "cost [$]"]) == (
        "Tenure",
        "x_1",
        "x_2",
        "cost [$]",
    )
    with pytest.raises(KnockonError, match=r'no column "tenur".*Did you mean "Tenure"'):
        table.find("tenur")
    with pytest.raises(KnockonError, match='2 columns are named "twin"'):
        table.find("twin")
    with pytest.raises(KnockonError, match="No column matches"):
        table.expand(["y*"])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "a.csv", "is empty"),
        (" \n\n", "a.csv", "is empty"),
        ("a,b,c\n1,2,3\n4,5", "a.csv", "Line 3 .* has 2 cells, but the header has 3"),
        ("a,b\n1,2\n3,4,5\n", "a.csv", "Line 3 .* has 3 cells, but the header has 2"),
        ('a,b\n1,"2\n3,4\n', "a.csv", "Line 2 .* quote that is never closed"),
        (gzip.compress(CLEAN.encode())[:-12], "a.csv.gz", "cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "a.csv", "not a table"),
        ("<html><p>Sign in</p></html>", "a.csv", "not a table"),
        (b"PAR1 and no more", "a.parquet", "damaged"),
        (b"PK\x03\x04 and no more", "a.xlsx", "damaged"),
        ('{"a": 1}\n{"a": ', "a.jsonl", "Line 2 .* not a whole JSON object"),
    ],
)
def test_damaged_files(read, content, name, message):
    with pytest.raises(KnockonError, match=message):
        read(content, ["a"], name)


def test_things_that_are_not_tables(tmp_path):
    for source, message in [(tmp_path / "x", "no file"), (tmp_path, "cannot be read"), (3, "int")]:
        with pytest.raises(KnockonError, match=message):
            read_table(source)


def test_limits(read, monkeypatch):
    with pytest.raises(KnockonError, match="more than 2,000 columns"):
        read(",".join(f"c{n}" for n in range(2001)), ["c0"])
    monkeypatch.setitem(limits.MOST, "bytes", 1000)
    with pytest.raises(KnockonError, match="more than 1,000 bytes"):
        read(gzip.compress(b"a\n" * 1000))
    monkeypatch.setitem(limits.MOST, "rows", 3)
    with pytest.raises(KnockonError, match="more than 3 rows"):
        read("a\n1\n2\n3\n4\n")
