from dataclasses import replace

import pytest

from knockon.policies.policy import Score
from knockon.policies.rules import Condition, Rule
from tests.policies.samples import OFFERS


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (Condition("age", ">=", 30.0), "age >= 30"),
        (Condition("age", "<", 0.5, or_missing=True), "(age < 0.5 or is missing)"),
        (Condition("plan", "not in", ("a", "b", "c")), "plan is not a, b or c"),
        (Condition("signed up", "in", ("in", True)), '"signed up" is "in" or true'),
        (Condition("joined", ">", "2024-03-01"), "joined > 2024-03-01"),
        (Condition("age", "present"), "age is not missing"),
    ],
)
def test_conditions_read_as_words(condition, words):
    assert str(condition) == words


def test_a_long_list_is_abbreviated_only_for_display():
    condition = Condition("shop", "in", tuple(range(20)))
    assert str(condition) == "shop is 0, 1, 2, 3, 4, 5 or 14 others"
    assert condition.text().endswith("18 or 19")


def test_a_policy_ends_with_what_happens_otherwise():
    assert str(OFFERS).splitlines() == [
        "1. if engagement <= 0.4 and segment is plus or premium then call",
        "2. if 3 < tenure <= 12 then email",
        "3. otherwise keep current practice",
    ]
    always = replace(OFFERS, deciding=(Rule((), "call"),))
    assert always.lines() == ["always call"]
    assert replace(always, allowed="open").lines()[-1] == "otherwise keep current practice"


def test_no_rules_is_current_practice():
    policy = replace(OFFERS, deciding=())
    assert [str(rule) for rule in policy.rules] == ["always keep current practice"]


def test_a_summary_is_marked_and_its_score_defined():
    score = Score("risk", (("tenure", -2.0, 0.0), ("engagement", 0.5, 0.0)))
    summary = (Rule((Condition("risk", "<", 1),), "<b>"),)
    policy = replace(OFFERS, summary=summary, scores=(score,))
    assert policy.is_summary
    assert policy.rules == list(summary)
    assert repr(policy) == "<Policy: 2 rules, summarised in 1>"
    for shown in (str(policy), policy._repr_html_()):
        assert "A summary: 2 detailed rules" in shown
        assert "risk = - 2 * tenure + 0.5 * engagement" in shown
    assert "<b>" not in policy._repr_html_()
