from dataclasses import replace
from datetime import date

import polars as pl
import pytest

from knockon import KnockonError
from knockon.data.columns import Column
from knockon.policies.policy import Policy, Score
from knockon.policies.rules import Condition, Rule
from tests.policies.samples import OFFERS

KEEP = "keep current practice"


def cases(*rows):
    return pl.DataFrame(rows, ["engagement", "segment", "tenure"], orient="row")


def test_the_first_rule_that_holds_decides():
    table = cases((0.4, " PLUS", 5), (0.5, "plus", 12), (0.5, "plus", 3), (0.9, "basic", None))
    decisions = OFFERS.decide(table)
    assert (decisions.name, decisions.to_list()) == ("decision", ["call", "email", None, None])
    assert OFFERS.decide(table.to_pandas()).equals(decisions)
    assert OFFERS.explain(table).table["rule"].to_list()[1:3] == [
        "if 3 < tenure <= 12 then email",
        f"{KEEP}: no rule applies",
    ]


def test_many_rules_keep_their_order():
    rules = tuple(Rule((Condition("x", "<=", bound),), 0) for bound in range(1_025))
    policy = Policy(rules, (Column("x", "integer", high=1_024),), (0, 1))
    context = pl.DataFrame({"x": range(1_026)})
    assert policy.match(context, None).to_list() == [*range(1_025), None]


def test_cases_unlike_the_log_keep_practice_and_are_counted():
    table = cases((0.1, "gold", 5), (None, "plus", 5), (0.1, "plus", 31), (-0.5, "plus", 30))
    explained = OFFERS.explain(table)
    assert explained.table["decision"].to_list() == [None, None, None, "call"]
    assert explained.table["rule"][0] == f"{KEEP}: unseen category in segment"
    assert explained.counts == {
        "missing value": {"engagement": 1},
        "unseen category": {"segment": 1},
        "value far outside the log's range": {"tenure": 1},
    }
    assert replace(OFFERS, guarded=False).decide(table).to_list()[:3] == ["email", "email", "call"]


def test_the_guard_copes_with_the_end_of_the_calendar():
    never = (date.max - date(1970, 1, 1)).days
    rules = (Rule((Condition("until", ">", "2030-01-01"),), 1),)
    policy = Policy(rules, (Column("until", "date", low=0, high=never),), (0, 1))
    assert policy.decide(pl.DataFrame({"until": [date.max, date.min]})).to_list() == [1, None]


def test_a_score_is_tested_and_guarded_like_a_column():
    score = Score("risk", (("tenure", 0.5, 10.0), ("engagement", -1.0, 0.0)))
    policy = replace(
        OFFERS, deciding=(Rule((Condition("risk", ">", 4),), "call"),), scores=(score,)
    )
    table = pl.DataFrame({"tenure": [10, 10, None, 99], "engagement": [0.5, 1.0, 0.0, 0.0]})
    assert policy.decide(table).to_list() == ["call", None, "call", None]


def test_an_action_that_is_not_allowed_passes_to_the_next_rule():
    table = cases(*[(0.1, "plus", 5)] * 3).with_columns(open=pl.Series(["call", "email", "none"]))
    explained = replace(OFFERS, allowed="open").explain(table).table
    assert explained["decision"].to_list() == ["call", "email", None]
    assert explained["rule"][2] == f"{KEEP}: call is not allowed"


@pytest.mark.parametrize(
    ("actions", "dtype"),
    [((0, 1), pl.Int64), ((0.5, 1.0), pl.Float64), ((False, True), pl.Boolean)],
)
@pytest.mark.parametrize("height", [0, 1, 3])
def test_decisions_have_the_type_of_the_logged_actions(actions, dtype, height):
    table = pl.DataFrame({"unrelated": range(height)})
    for rules, decision in [((), None), ((Rule((), actions[0]),), actions[0])]:
        policy = Policy(rules, OFFERS.columns, actions)
        for decisions in (policy.decide(table), policy.explain(table).table["decision"]):
            assert (decisions.dtype, decisions.to_list()) == (dtype, [decision] * height)


def test_the_cases_own_decision_and_rule_are_kept():
    table = cases((0.1, "plus", 5)).with_columns(decision=7, decision_given=8, Rule=9)
    row = OFFERS.explain(table).table.row(0, named=True)
    assert (row["decision_given_given"], row["decision_given"], row["Rule_given"]) == (7, 8, 9)
    assert list(row)[-2:] == ["decision", "rule"]


def test_a_missing_column_is_named():
    with pytest.raises(KnockonError, match='no column "tenure"'):
        OFFERS.decide(cases((0.1, "plus", 5)).drop("tenure"))
