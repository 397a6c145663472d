"""From a table to a log: order, roles, actions and refusals."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from knockon.data.reading import read_log
from knockon.data.roles import Roles
from knockon.errors import KnockonError

ROLES = Roles("offer", "profit", ("plan", "age"), id="customer", time="month", ends="dropout")
ONE_OFF = Roles("offer", "profit", ("plan", "age"))
ARRAYS = (
    "action",
    "reward",
    "entity",
    "period",
    "step",
    "follows",
    "ended",
    "propensity",
    "allowed",
)
ROW = pl.int_range(pl.len())
OFFER = pl.col("offer")


def sample(rows=120, **changes):
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "customer": [f"c{row // 4}" for row in range(rows)],
            "month": np.arange(rows) % 4,
            "plan": random.choice(["basic", "Plus"], rows),
            "age": random.integers(18, 80, rows),
            "offer": random.choice(["none", "email", "Call"], rows),
            "profit": random.normal(size=rows).round(2),
        }
    ).with_columns(**changes)


def one_cell(name, value, row=5):
    cells = pl.when(ROW.eq(row)).then(pl.lit(value, pl.String)).otherwise(pl.col(name).cast(str))
    return {name: cells}


def assert_same(log, other):
    for name in ARRAYS:
        np.testing.assert_array_equal(getattr(log, name), getattr(other, name), name)


def read(frame, roles=ROLES, **changes):
    """Read a log, and check on the way that its own rows give it back."""
    log = read_log(frame, replace(roles, **changes))
    again = read_log(log.rows, log.roles)
    assert_same(log, again)
    assert (again.actions, again.columns, again.roles) == (log.actions, log.columns, log.roles)
    assert again.rows.equals(log.rows)
    return log


def test_a_small_log():
    frame = pl.DataFrame(
        {
            "customer": ["10", "9", "9", "9", "10"],
            "month": [2, 4, 1, 2, 3],
            "age": [30, None, 50, 50, 30],
            "offer": ["b", "A", "b", "A", "b"],
            "profit": ["yes", "no", "no", "yes", "no"],
        }
    )
    frame = pl.concat([frame, frame[2].with_columns(month=pl.lit(0, pl.Int64))])
    log = read(frame, context=("age",))
    assert log.actions == ("A", "b")
    assert log.action.tolist() == [1, 1, 0, 0, 1, 1]
    assert log.reward.tolist() == [0, 0, 1, 0, 1, 0]
    assert log.entity.tolist() == [0, 0, 0, 0, 1, 1]
    assert log.period.tolist() == [0, 1, 2, 4, 2, 3]
    assert log.step.tolist() == [0, 1, 2, 4, 0, 1]
    assert log.follows.tolist() == [1, 1, 0, 0, 1, 0]
    assert log.ended.tolist() == [0, 0, 0, 0, 0, 1]
    (age,) = log.columns
    assert (age.kind, age.low, age.high, age.has_gaps) == ("integer", 30, 50, True)


@pytest.mark.parametrize("roles", [ROLES, ONE_OFF, replace(ONE_OFF, id="customer")])
def test_order_case_and_file_type_change_nothing(tmp_path, roles):
    frame = sample()
    other = frame.sample(fraction=1, shuffle=True, seed=1).select(frame.columns[::-1])
    other = other.with_columns(pl.col(pl.String).str.to_uppercase()).rename(str.title)
    other.write_csv(tmp_path / "log.csv", separator=";", decimal_comma=True)
    other.write_excel(tmp_path / "log.xlsx")
    for source in (other.to_pandas(), tmp_path / "log.csv", tmp_path / "log.xlsx"):
        assert_same(read(frame, roles), read(source, roles))


def test_one_off_rows():
    assert read(sample(), ONE_OFF, context=()).entity.tolist() == list(range(120))
    log = read(sample(), ONE_OFF, id="customer")
    assert log.entity.max() == 29
    assert log.ended.all() and not log.follows.any()


@pytest.mark.parametrize(
    ("ids", "months", "entities"),
    [
        ("aAbb", [0, 1, 0, 1], 2),
        ("aAaA", [0, 0, 1, 1], 2),
        (["7", "07", "007", "7"], [0, 1, 1, 1], 3),
    ],
)
def test_ids(ids, months, entities):
    log = read(sample(4, customer=pl.Series(list(ids)), month=pl.Series(months)))
    assert log.entity.max() + 1 == entities


def test_a_row_of_totals_is_left_out():
    totals = pl.DataFrame({"customer": ["Total"], "profit": [99.0]})
    log = read(pl.concat([sample(), totals], how="diagonal"))
    assert len(log.reward) == 120
    assert "totals in row 120" in log.notes[0]


def test_endings():
    assert read(sample(), ends="Finished").ended.sum() == 30
    assert read(sample(), ends="CUT OFF").roles.ends == "cut-off"
    log = read(sample(left=ROW == 3), ends="left")
    assert log.ended.tolist() == [row == 3 for row in range(120)]


def test_categorical():
    log = read(sample(zip=pl.lit("02134")), context=("age", "zip"), categorical=("a*", "zip"))
    assert log.columns[0].levels[:2] == (18, 19)
    assert log.columns[1].levels == ("02134",)


def test_allowed_and_uniform():
    reachable = (OFFER != "none") | (ROW % 2 == 0)
    listed = pl.when(reachable).then(pl.lit("none|EMAIL|call")).otherwise(pl.lit("none"))
    frame = sample(reachable=reachable, open=listed)
    log = read(frame, allowed="open", propensity="Uniform")
    mapping = {"email": "reachable", "call": "reachable"}
    assert_same(log, read(frame, allowed=mapping, propensity="uniform"))
    assert set(log.propensity) == {1, 1 / 3}
    assert log.allowed[:, 2].all()


def test_saved_spellings():
    log = read_log(sample(), ROLES, actions=("CALL", "fax", "None"))
    assert log.actions == ("CALL", "email", "None")
    assert read_log(sample(offer=ROW % 2), ROLES, actions=("no", "yes")).actions == ("no", "yes")


def test_bands():
    frame = sample(offer=ROW / 6 + 0.3)
    log = read(frame, bands=4)
    assert log.actions == ("0 to 5", "5 to 10", "10 to 15", "15 to 21")
    assert log.roles.bands == (0, 5, 10, 15, 21)
    assert read(frame, bands=(5, 10)).actions == ("under 5", "5 to 10", "over 10")
    assert read(frame, bands=(-9, 0, 7.5, 30)).actions == ("0 to 7.5", "7.5 to 30")
    assert len(read(sample(offer=(ROW - 100).clip(0)), bands=3).actions) == 3


def test_idle_names_blank_actions():
    assert_same(read(sample()), read(sample(offer=OFFER.replace("none", "")), idle="none"))
    amounts = sample(offer=pl.when(ROW % 3 > 0).then(5 * (ROW % 3)))
    assert read(amounts, idle="0").actions == (0, 5, 10)
    assert read(amounts, idle="none").actions == ("5", "10", "none")
    assert read(amounts, idle="none", bands=(7,)).actions == ("under 7", "7 or more", "none")


def test_idle_fills_missing_periods():
    frame = sample(3, month=pl.Series([0, 3, 5]), offer=pl.lit("call"), chance=0.5)
    log = read(frame, idle="none", context=("age", "month"), propensity="chance")
    assert log.action.tolist() == [0, 1, 1, 0, 1, 0]
    assert log.rows["month"].to_list() == log.step.tolist() == [0, 1, 2, 3, 4, 5]
    assert log.rows["age"].to_list() == frame["age"].gather([0, 0, 0, 1, 1, 2]).to_list()
    assert log.follows[:-1].all() and not log.reward[log.action == 1].any()
    assert log.propensity is None
    assert "3 missing periods" in log.notes[0] and "estimated" in log.notes[1]


def test_a_flag_that_decides_the_action_is_context():
    frame = sample(offer=pl.col("plan").replace({"basic": "none", "Plus": "call"}))
    assert len(read(frame).columns) == 2
    assert len(read(sample(offer=ROW % 2, age=ROW % 2)).columns) == 2


@pytest.mark.parametrize(
    ("cells", "roles", "message"),
    [
        ({}, {"reward": "proft"}, 'Did you mean "profit"'),
        ({}, {"reward": "offer"}, "both `action` and `reward`"),
        ({}, {"ends": None}, 'needs `ends`.*"finished".*"cut-off".*"dropout"'),
        ({}, {"time": None}, "leave out `ends`"),
        ({}, {"ends": "drop"}, 'no column "drop".*"dropout"'),
        ({}, {"id": None}, '"month" has 0 twice, in row 0 .* and row 4 .*`id`'),
        ({}, {"context": ("offer",)}, '"offer" is the `action` column'),
        ({}, {"context": ("customer",)}, '"customer" is the `id` column'),
        ({}, {"context": ("p*",)}, r'"profit", which "p\*" matches, is the `reward`'),
        ({"age": 0.5}, {"propensity": "age"}, '"age" is the `propensity`'),
        ({"age": 0}, {"ends": "age"}, '"age" is the `ends`'),
        ({"age": "profit"}, {}, '"age" is a copy of the reward'),
        ({"plan": OFFER.str.to_uppercase()}, {}, '"plan" is the action under another name'),
        ({"age": OFFER.rank("dense"), "p": 0.3}, {"propensity": "p"}, "under another name"),
        ({"age": pl.when(OFFER == "Call").then("age")}, {}, '"age" is filled only when .*"Call"'),
        (one_cell("profit", "lots"), {}, '"profit" has "lots" in row 5'),
        (one_cell("profit", None), {}, '"profit" is blank in row 5'),
        (one_cell("profit", "inf"), {}, '"profit" has "inf" in row 5'),
        (one_cell("customer", " "), {}, '"customer" is blank in row 5'),
        (one_cell("month", None), {}, '"month" is blank in row 5'),
        (one_cell("month", "soon"), {}, '"month" has "soon" in row 5'),
        (one_cell("month", "0"), {}, '"customer" c1 has "month" 0 twice, in row 4 .* and row 5'),
        (one_cell("offer", None), {}, '"offer" is blank in row 5.*`idle`'),
        ({"month": ROW**2 % 1009}, {}, "uneven.*`idle`"),
        ({"month": ROW**5}, {"idle": "none"}, "more than 20,000,000 rows"),
        ({"offer": pl.lit("none")}, {}, "at least two actions"),
        ({"offer": ROW / 7}, {}, "120 different values.*`bands`"),
        ({"offer": pl.format("a{}", ROW)}, {}, "more than 100 actions"),
        ({"offer": ROW, "p": 0.5}, {"bands": 3, "propensity": "p"}, "not of its band"),
        ({"offer": ROW}, {"bands": (5, 1)}, "rising order"),
        ({}, {"bands": 3}, "`bands` needs a numeric action"),
        ({"p": ROW / 200}, {"propensity": "p"}, '"p" has "0.0" in row 0.*above 0'),
        ({"left": ROW == 5}, {"ends": "left"}, '"left" .* in row 5 .*later rows follow'),
        ({"left": ROW}, {"ends": "left"}, '"left" has "2" in row 2.*0 or 1'),
        ({"open": pl.lit("none|call")}, {"allowed": "open"}, r'in row \d.*"email" was not open'),
        ({"open": 1}, {"allowed": {"emial": "open"}}, 'Did you mean "email"'),
    ],
)
def test_refusals(cells, roles, message):
    with pytest.raises(KnockonError, match=message):
        read_log(sample(**cells), replace(ROLES, **roles))


def test_no_rows():
    with pytest.raises(KnockonError, match="no rows"):
        read_log(sample().clear(), ROLES)


@pytest.mark.skipif("KNOCKON_DATA" not in os.environ, reason="needs the real logs")
@pytest.mark.parametrize(
    ("name", "columns", "rows", "entities", "breaks"),
    [
        ("heartsteps", ("steps_after", ("available",), "user", "decision"), 7540, 37, 4),
        ("drinkless", ("opened_1h", ("*_band",), "user", "day"), 10470, 349, 0),
        ("bus_engines", ("odometer", ("mileage",), "bus", "month"), 15568, 162, 0),
    ],
)
def test_real_logs_pass_as_cut_off(name, columns, rows, entities, breaks):
    path = Path(os.environ["KNOCKON_DATA"], "logs", f"{name}.csv")
    log = read(path, Roles("action", *columns, ends="cut-off"))
    assert (len(log.action), log.entity.max() + 1) == (rows, entities)
    assert (~log.follows).sum() == entities + breaks
