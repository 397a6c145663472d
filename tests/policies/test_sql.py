import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date

import duckdb
import polars as pl
import pytest

from tests.policies.samples import OFFERS, random_cases, random_policy


def on_sqlite(query, cases, declared=""):
    names = ", ".join('"' + name.replace('"', '""') + f'" {declared}' for name in cases.columns)
    rows = [[x.isoformat() if isinstance(x, date) else x for x in row] for row in cases.rows()]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({names})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * cases.width)})", rows)
        return [row[-1] for row in database.execute(query)]


def on_duckdb(query, cases):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("given", cases.to_arrow())
        database.execute("CREATE TABLE t AS FROM given")
        return [row[-1] for row in database.execute(query).fetchall()]


@pytest.mark.parametrize("seed", range(40))
def test_sql_decides_as_the_policy_does(seed):
    policy = random_policy(seed)
    cases = random_cases(policy, seed)
    expected = policy.decide(cases).to_list()
    query = policy.to_sql("t") if seed % 3 else f"SELECT {policy.to_sql()} FROM t"
    assert on_sqlite(query, cases) == expected
    assert on_duckdb(query, cases) == expected
    as_imported_from_csv = cases.select(pl.all().cast(pl.String).fill_null(""))
    assert on_sqlite(query, as_imported_from_csv, "TEXT") == expected


def test_more_rules_than_sqlite_allows_depth():
    policy = random_policy(0, rules=1_100)
    cases = random_cases(policy, 0, count=30)
    assert on_sqlite(policy.to_sql("t"), cases) == policy.decide(cases).to_list()


def test_nan_is_missing():
    cases = pl.DataFrame({"engagement": [0.1], "segment": ["plus"], "tenure": [float("nan")]})
    assert on_duckdb(OFFERS.to_sql("t"), cases) == OFFERS.decide(cases).to_list() == ["call"]


def test_no_rules():
    query, cases = replace(OFFERS, deciding=()).to_sql("main.t"), pl.DataFrame({"x": [1]})
    assert on_sqlite(query, cases) == on_duckdb(query, cases) == [None]


def test_an_absent_column_is_not_read_as_text():
    policy, cases = replace(OFFERS, guarded=False), pl.DataFrame({"tenure": [5]})
    assert on_sqlite(f"SELECT {policy.to_sql()} FROM t", cases) == [None]
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        on_sqlite(policy.to_sql("t"), cases)
