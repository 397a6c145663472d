"""A small policy to check by eye, and seeded random ones with awkward names and values."""

import random
from datetime import date, datetime, timedelta

import polars as pl

from knockon.data.columns import Column
from knockon.policies.policy import Policy, Score
from knockon.policies.rules import Condition, Rule

OFFERS = Policy(
    deciding=(
        Rule(
            (Condition("engagement", "<=", 0.4), Condition("segment", "in", ("plus", "premium"))),
            "call",
        ),
        Rule((Condition("tenure", ">", 3), Condition("tenure", "<=", 12)), "email"),
    ),
    columns=(
        Column("engagement", "number", low=0, high=1),
        Column("region", "category", ("north", "south")),
        Column("segment", "category", ("basic", "plus", "premium")),
        Column("tenure", "integer", low=0, high=20, has_gaps=True),
    ),
    actions=("call", "email", "none"),
)

LABELS = ("in", "O'Neil", 'say "hi"', "New York", "École", "a;b # c", "x', 'y", "100%", "NA", "7")
COLUMNS = (
    Column("age", "integer", low=-4, high=4),
    Column('net "spend"', "number", low=-1, high=1, has_gaps=True),
    Column("order", "category", LABELS),
    Column("then what", "category", ("no", "yes"), has_gaps=True),
    Column("store", "category", (1, 2, 30), has_gaps=True),
    Column("member", "category", (False, True), has_gaps=True),
    Column("joined", "date", low=19_723, high=19_731, has_gaps=True),  # from 2024-01-01
    Column("seen", "datetime", low=19_723 * 86_400, high=19_724 * 86_400),
)
SCORE = Score("risk score", (("age", 0.1, 0.0), ('net "spend"', -0.7, 0.3)))
ACTIONS = (
    ("call", "Men's e-mail", "keep current practice", "always"),
    (0, 1, -5),
    (0.5, 2.0),
    (False, True),
)


def value(column, draw, reach=1):
    """A value from a coarse grid, so that cases often fall exactly on a threshold."""
    if column.kind == "category":
        return draw.choice(column.levels)
    step = draw.randint(-4 * reach, 4 * reach)
    return {
        "integer": step,
        "number": step / 4 * 0.7,
        "date": date(2024, 1, 5) + timedelta(days=step),
        "datetime": datetime(2024, 1, 1, 12) + timedelta(hours=3 * step),
    }[column.kind]


def condition(column, draw):
    def bound():
        drawn = value(column, draw)
        return drawn.isoformat() if isinstance(drawn, date) else drawn

    if draw.random() < 0.1:
        return Condition(column.name, draw.choice(["missing", "present"]))
    or_missing = draw.random() < 0.3
    if column.kind == "category" or draw.random() < 0.15:
        values = tuple(dict.fromkeys(bound() for _ in range(draw.randint(0, 4))))
        return Condition(column.name, draw.choice(["in", "not in"]), values, or_missing)
    return Condition(column.name, draw.choice(["<", "<=", ">", ">="]), bound(), or_missing)


def random_policy(seed, rules=6, scored=True):
    draw = random.Random(seed)
    actions = ACTIONS[seed % len(ACTIONS)]
    columns = [*COLUMNS, Column(SCORE.name, "number")] if scored else COLUMNS
    deciding = tuple(
        Rule(
            tuple(condition(c, draw) for c in draw.choices(columns, k=draw.randint(1, 3))),
            draw.choice([*actions, None]),
        )
        for _ in range(rules)
    )
    deciding += (Rule((), draw.choice(actions)),) * draw.randint(0, 1)
    allowed = draw.choice([None, "open", {str(actions[1]): "free"}])
    guarded = draw.random() < 0.6
    return Policy(deciding, COLUMNS, actions, None, (SCORE,), allowed, guarded=guarded)


def random_cases(policy, seed, count=150):
    """Mostly cases like the log, with some gaps, strangers and untidy spellings."""
    draw = random.Random(seed)

    def cell(column):
        if draw.random() < (0.15 if column.has_gaps else 0.03):
            return None
        drawn = value(column, draw, reach=3 if draw.random() < 0.1 else 1)
        if isinstance(drawn, str):
            untidy = [drawn.upper(), f" {drawn.lower()}\t", drawn.replace(" ", "  "), "new", "n/a"]
            return draw.choice([drawn] * 10 + untidy)
        return 99 if column.name == "store" and draw.random() < 0.05 else drawn

    cases = {column.name: [cell(column) for _ in range(count)] for column in policy.columns}
    cases["free"] = [draw.choice([0, 1, 1, None]) for _ in range(count)]
    cases["open"] = [
        draw.choice(["|", " | "]).join(
            str(a).upper() for a in policy.actions if draw.random() < 0.7
        )
        for _ in range(count)
    ]
    return pl.DataFrame(cases)
