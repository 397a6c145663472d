"""What `learn` and `evaluate` return."""

from dataclasses import dataclass

import polars as pl

from knockon.critic.evidence import Evidence, Objective, Verdict
from knockon.data.roles import Roles
from knockon.intervals import Interval
from knockon.policies.policy import Policy


@dataclass(frozen=True, eq=False)
class Result:
    """A policy, what it gains over current practice, and how sure that is."""

    policy: Policy
    current: Interval  # total reward (or cost) per entity from its first row
    gain: Interval  # positive is better, also when minimizing
    verdict: Verdict
    objective: Objective
    evidence: Evidence
    roles: Roles
    rows: pl.DataFrame  # the log's named columns
    learned_from: pl.Series  # for each of `rows`, whether it helped to choose the policy
    seed: int = 0
