from dataclasses import replace

import pytest

from knockon.agent.wording import Wording, percent, roughly
from knockon.critic.evidence import Check, Objective
from knockon.intervals import Interval
from tests.reports.results import RESULTS, ordinary


def words(roles=None, **changes):
    result = ordinary()
    return Wording(replace(result, roles=replace(result.roles, **(roles or {})), **changes))


@pytest.mark.parametrize(
    ("verdict", "gain", "minimize", "sentence"),
    [
        ("proven", (74_600, 61_000, 88_200), False, "Adopt the rules below: they should raise "
         "total profit by about 75,000 per hotel (19%)."),
        ("proven", (8_000, 1, 16_000), True, "Adopt the rules below: they should lower "
         "total profit by about 8,000 per hotel (2%)."),
        ("promising", (8_000, 1, 16_000), False, "Test the rules below in a trial: they appear to "
         "raise total profit by about 8,000 per hotel (2%)."),
        ("unproven", (8_000, -1, 16_000), False, "Keep current practice for now: this log cannot "
         "tell whether the rules below would raise or lower total profit."),
        ("unproven", (-8_000, -16_000, -1), False, "Keep current practice: the rules below would "
         "probably lower total profit by about 8,000 per hotel (2%)."),
        ("unproven", (-8_000, -16_000, -1), True, "Keep current practice: the rules below would "
         "probably raise total profit by about 8,000 per hotel (2%)."),
    ],
)  # fmt: skip
def test_the_verdict_says_what_to_do(verdict, gain, minimize, sentence):
    objective = Objective(0.95, minimize=minimize)
    assert words(verdict=verdict, gain=Interval(*gain), objective=objective).verdict == sentence


def test_keeping_practice_claims_nothing():
    text = str(RESULTS["unchanged"])
    assert "this log shows no reliable way to raise total profit" in text
    assert "Practice never varied." in text
    assert "0 to 0" not in text
    assert "Rules" not in text


@pytest.mark.parametrize(
    ("current", "share"),
    [
        ((400_000, 391_000, 409_000), "19%"),
        ((-400_000, -409_000, -391_000), ""),
        ((50_000, 1_000, 99_000), ""),
        ((10, 9, 11), ""),
        ((0, 0, 0), ""),
    ],
)
def test_a_percentage_needs_a_base_that_is_clearly_positive(current, share):
    assert words(current=Interval(*current)).share == share


@pytest.mark.parametrize(
    ("roles", "objective", "phrase"),
    [
        ({}, Objective(0.9999), "no time limit, counting each week at 99.99% of the one before"),
        ({}, Objective(horizon=12), "total profit per hotel from its first row, over 12 weeks."),
        ({"time": "date"}, Objective(horizon=1), "over 1 period."),
        ({"ends": "finished"}, Objective(), "until it ends."),
        ({"id": None}, Objective(0.9), "total profit from the history's first row"),
        ({"id": "id"}, Objective(0.9), "per entity from"),
        ({"id": "CustomerID"}, Objective(0.9), "per Customer from"),
        ({"id": "squid"}, Objective(0.9), "per squid from"),
        ({"time": None}, Objective(minimize=True), "per one-off decision. A positive saving"),
    ],
)
def test_the_objective_is_put_in_words(roles, objective, phrase):
    assert phrase in words(roles, objective=objective).objective


def test_a_gain_that_may_be_zero_gets_no_percentage():
    assert words(verdict="unproven", gain=Interval(8_000, -1, 16_000)).share == ""


def test_it_says_what_the_interval_was_judged_on():
    assert "4,000 of 10,000 rows; no hotel among them" in words().judged
    assert "separate blocks of time" in Wording(ordinary(held_out="blocks")).judged
    assert "all 10,000 rows; this is fair only if" in Wording(RESULTS["tiny"]).judged


def test_numbers_are_rounded_as_they_are_spoken():
    values = (74_621, -0.07662, 999_999, 1.26e9, 4.2e-7, 100, 0)
    spoken = ["75,000", "-0.077", "1 million", "1.3 billion", "0.00000042", "100", "0"]
    assert [roughly(value) for value in values] == spoken
    shares = (0, 1e-5, 0.0312, 0.5, 0.999, 1)
    assert [percent(share) for share in shares] == ["0%", "<0.1%", "3.1%", "50%", ">99%", "100%"]


def test_the_terminal_shows_figures_rules_and_the_checks_that_matter():
    checks = (*ordinary().evidence.checks, Check("Memory", False, "The past matters."))
    result = ordinary(checks=checks)
    lines = [" ".join(line.split()) for line in str(result).splitlines()]
    assert "Gain 74,600 95% interval 61,000 to 88,200; 19% of current" in lines
    assert "1. if backlog >= 20 then clean 6,000 1,500" in lines
    assert lines[-2] == "Failed: Memory. The past matters."
    assert lines[-1].startswith("Check: Unrecorded drivers.")
    assert "However, 1 check failed: see below." in " ".join(lines)
    assert "Overlap" not in str(result)
    assert repr(result) == str(result)


def test_a_summary_is_marked_and_a_saving_named():
    for view in (str(RESULTS["crowded"]), RESULTS["crowded"]._repr_html_()):
        assert "only a summary" in view
        assert "Saving" in view


@pytest.mark.parametrize("name", RESULTS)
def test_lines_fit_a_terminal_and_hold_no_control_characters(name):
    for line in str(RESULTS[name]).split("\n"):
        assert len(line) <= 100
        assert line.isprintable()


def test_the_notebook_view_escapes_the_users_text():
    view = RESULTS["markup"]._repr_html_()
    assert "&lt;script&gt;" in view
    assert "<script" not in view
    assert "<img" not in view
