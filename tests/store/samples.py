"""A result with a value of every type that the file must keep."""

from datetime import date, datetime

import polars as pl

from knockon.agent.result import Result
from knockon.critic.evidence import Change, Check, Curves, Evidence, Objective, Trial
from knockon.data.roles import Roles
from knockon.intervals import Interval
from tests.policies.samples import OFFERS

RESULT = Result(
    policy=OFFERS,
    current=Interval(10.0, 9.0, 11.0),
    gain=Interval(2.0, 0.1 + 0.2, 3.5),
    verdict="proven",
    objective=Objective(0.95, 12),
    evidence=Evidence(
        method="model",
        propensities="recorded",
        held_out="entities",
        rows=3,
        entities=2,
        judged_rows=1,
        checks=(Check("Overlap", True, "Fine."),),
        changes=(Change(1, 1.0, 1), Change(True, "1", 1), Change(0, None, 1)),
        thin=OFFERS.deciding[:1],
        curves=Curves((1, 2), (1.0, 2.0), (1.0, 2.5), (0.5, 3.0)),
        trials=(Trial("Table model", 1.5, 1.0),),
    ),
    roles=Roles("offer", "profit", ("tenure",), allowed={"call": "awake"}, bands=(1.5,), idle=0),
    rows=pl.DataFrame(
        {
            "who": ["private name", "é", None],
            "tenure": [1, None, 2**60],
            "awake": [True, False, True],
            "day": [date(2024, 1, 1)] * 3,
            "seen": [datetime(2024, 1, 1, 2, 3, 4, 5)] * 3,
        }
    ),
    learned_from=pl.Series("learned_from", [True, False, True]),
    seed=7,
)
