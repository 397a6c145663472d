"""Made-up results, ordinary and awkward, for testing how a result reads."""

from dataclasses import replace

import polars as pl

from knockon.agent.result import Result
from knockon.critic.evidence import Change, Check, Curves, Evidence, Objective, Trial
from knockon.data.columns import Column
from knockon.data.roles import Roles
from knockon.intervals import Interval
from knockon.policies.policy import Policy, Score
from knockon.policies.rules import Condition, Rule

MARKUP = "<script>document.title='run'</script><img src=x>\"'&\x1b[2J\u202e"


def curves(scale=1.0):
    periods = tuple(range(1, 61))

    def totals(level, start):
        rewards = [scale * (level + start * 0.8**t) * 0.95**t for t in range(60)]
        return tuple(sum(rewards[:period]) for period in periods)

    return Curves(periods, totals(20_000, 0), totals(14_500, 9_000), totals(25_000, -7_000))


def ordinary(**evidence):
    """A proven gain on a sequential log; keywords replace parts of its evidence."""
    rules = (
        Rule((Condition("backlog", ">=", 20),), "clean", 6_000, 1_500),
        Rule((Condition("demand", "in", ("quiet",)),), "discount", 2_500, 900),
        Rule((), "full price", 1_500, 12),
    )
    columns = (
        Column("backlog", "integer", high=100),
        Column("demand", "category", ("busy", "quiet")),
    )
    found = Evidence(
        method="model",
        propensities="recorded",
        held_out="entities",
        rows=10_000,
        entities=100,
        judged_rows=4_000,
        checks=(
            Check("Overlap", True, "Every advised action was tried often enough."),
            Check("Unrecorded drivers", True, "One would have to triple the odds of an action."),
        ),
        changes=(
            Change("clean", "clean", 1_500),
            Change("discount", "clean", 4_500),
            Change("discount", "full price", 1_000),
            Change("full price", "discount", 1_000),
            Change("full price", None, 2_000),
        ),
        thin=(Rule((Condition("backlog", ">", 90),), "discount", 40, 1),),
        curves=curves(),
        trials=(Trial("Table model", 61_234.5, 0.25), Trial("Boosted trees", 70_111.0, 0.75)),
    )
    return Result(
        policy=Policy(rules, columns, ("clean", "discount", "full price")),
        current=Interval(400_000, 391_000, 409_000),
        gain=Interval(74_600, 61_000, 88_200),
        verdict="proven",
        objective=Objective(discount=0.95),
        evidence=replace(found, **evidence),
        roles=Roles("plan", "profit", ("backlog", "demand"), "hotel_id", "week", "cut-off", "p"),
        rows=pl.DataFrame({"hotel_id": ["private name"]}),
        learned_from=pl.Series([True]),
    )


def unchanged():
    result = ordinary(method="unchanged", thin=(), notes=("Practice never varied.",))
    policy = replace(result.policy, deciding=())
    return replace(result, policy=policy, gain=Interval(0, 0, 0), verdict="unproven")


def tiny():
    """One rule that does harm, in one-off decisions with very small rewards."""
    result = ordinary(curves=None, held_out="everything", judged_rows=10_000, trials=(), thin=())
    return replace(
        result,
        policy=replace(result.policy, deciding=(Rule((), "clean", 10_000, 1_500),)),
        current=Interval(3.1e-6, 2.9e-6, 3.3e-6),
        gain=Interval(-4.2e-7, -7e-7, -1.4e-7),
        verdict="unproven",
        objective=Objective(),
        roles=Roles("plan", "conversion", ("backlog",)),
    )


def crowded(name="a_very_long_name_that_has_no_place_to_break_" * 2):
    """A summary of 12 rules over 25 actions, with huge costs, and `name` in every text."""
    actions = tuple(f"{name} {n}" if n % 6 == 0 else f"treatment {n}" for n in range(25))
    tests = (Condition(name, "in", (name, "b")), Condition("risk", "<", 1e9, or_missing=True))
    rules = tuple(
        Rule(tests[n % 2 :], actions[n], 1_234_567 // 3**n, 700 // 3**n) for n in range(12)
    )
    result = ordinary(
        propensities="estimated",
        checks=(Check("Overlap", True, "Fine."), Check(name, False, f"{name} is off. " * 3)),
        changes=tuple(Change(a, actions[n // 3], 10 + n * n) for n, a in enumerate(actions)),
        thin=(rules[10], Rule(tests, None, 3)),
        curves=curves(1e7),
        trials=(Trial(name, 1e11, 1.0),),
        notes=(name,),
    )
    scores = (Score("risk", ((name, 0.5, 0.0),)),)
    return replace(
        result,
        policy=Policy(rules * 20, (Column(name, "number"),), actions, rules, scores),
        current=Interval(4e12, 3.9e12, 4.1e12),
        gain=Interval(7.46e11, 1e10, 1.482e12),
        verdict="promising",
        objective=Objective(0.9999, horizon=60, minimize=True),
        roles=Roles(name, name, (name,), name, name, name, name, {name: name}, idle=name),
    )


RESULTS = {
    "ordinary": ordinary(),
    "unchanged": unchanged(),
    "tiny": tiny(),
    "crowded": crowded(),
    "markup": crowded(MARKUP),
}
