import re
from collections import Counter

import pytest

from knockon import KnockonError
from knockon.policies.parsing import columns_named, parse_rules
from knockon.policies.rules import Condition, Rule
from tests.policies.samples import COLUMNS, OFFERS, random_policy


def parse(text):
    return parse_rules(text, OFFERS.columns, OFFERS.actions)


@pytest.mark.parametrize("seed", range(100))
def test_printed_rules_read_back(seed):
    policy = random_policy(seed, scored=False)
    parsed = parse_rules(str(policy), policy.columns, policy.actions)
    # Printing brings the two ends of a range together, so the order of conditions may change.
    assert [(Counter(rule.conditions), rule.conclusion) for rule in parsed] == [
        (Counter(rule.conditions), rule.conclusion) for rule in policy.deciding
    ]


@pytest.mark.parametrize(
    "text",
    [
        "IF Engagement<=.4 AND segment IN (Plus, PREMIUM) THEN Call; if 3<tenure<=12 then email;",
        "\ufeff# mine\r\n1) if engagement ≤ 0.4 and segment = plus, premium, then call # best\r\n"
        "\r\n2) else if 3 < tenure and tenure <= 12 then 'email'\r\nkeep current practice",
    ],
)
def test_other_ways_to_write_the_same_rules(text):
    assert parse(text) == OFFERS.deciding


def test_short_forms():
    assert parse("keep current practice") == ()
    assert parse("always none") == parse("none") == (Rule((), "none"),)
    assert parse("if tenure != 3 or missing then none")[0].conditions == (
        Condition("tenure", "not in", (3,), or_missing=True),
    )
    assert parse_rules("1. always 0; 1", (), (0, 1)) == (Rule((), 0), Rule((), 1))


def test_names_of_several_words_need_no_quotes():
    (rule,) = parse_rules("if order is new york then Men's E-Mail", COLUMNS, ("men's e-mail",))
    assert rule == Rule((Condition("order", "in", ("New York",)),), "men's e-mail")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "There are no rules"),
        (
            "always call\n\nif tenur > 3 then call",
            'Line 3 of the rules: there is no column "tenur"',
        ),
        ("if tenur > 3 then call", 'Did you mean "tenure"?'),
        ("always cal", 'no action "cal". Did you mean "call"?'),
        ("if segment is premum then call", 'never "premum" in the log. Did you mean "premium"?'),
        ("if segment > plus then call", "have no order"),
        ("if tenure > nan then call", 'needs a number like 1234.5, not "nan"'),
        ("if tenure > 1,5 then call", "without commas"),
        ("if tenure > 3 or engagement < 1 then call", "Write a rule for each"),
        ("if segment is plus or tenure < 1 then call", "Write a rule for each"),
        ("if segment is plus or 14 others then call", "abbreviated"),
        ("if tenure > 3", 'expected "and" or "then", but the rule ends'),
        ("tenure > 3 then call", 'begins with "if"'),
        ('always "call', "a quote is not closed"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(KnockonError, match=re.escape(message)):
        parse(text)


def test_dates_are_year_first():
    with pytest.raises(KnockonError, match="a date like 2024-03-31"):
        parse_rules("if joined > 01/02/2024 then 1", COLUMNS, (0, 1))


def test_columns_named_are_only_those_tested():
    text = "if 1 < AGE < 5 and plan is visit then spend; if age > 9 then call"
    assert columns_named(text, ["Age", "plan", "visit", "spend"]) == ["Age", "plan"]
