"""The learning element's whole job: from the rows set aside for learning, to rules."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from knockon.arrays import Floats
from knockon.critic.evidence import Trial
from knockon.critic.observed import most_lags
from knockon.critic.valuation import Valuation
from knockon.improve.gaps import fenced
from knockon.improve.models import Cases, Model
from knockon.improve.search import Found, Search
from knockon.improve.trials import run_trials
from knockon.learners.basis import Basis


@dataclass(frozen=True, eq=False)
class Proposal:
    found: Found
    model: Model
    trials: tuple[Trial, ...]
    gain: float  # cross-validated, with its standard error
    error: float


def propose(
    cases: Cases,
    basis: Basis,
    practice: Valuation,
    reach: int,
    max_rules: int | None,
    rng: np.random.Generator,
    begin: Callable[[str], None],
) -> Proposal:
    """`practice` values these rows, and earlier actions are known to show for `reach` periods."""
    followed: Floats | None = None
    if reach:
        periods = min(2 * reach, most_lags(cases.steps))
        followed = cases.steps.totals(practice.residuals(), periods)
    cases = cases.looking_ahead()
    outcome = run_trials(cases, practice.occupancy(), followed, rng, begin)
    error = outcome.gain.error(cases.steps)[0]
    begin("Searching for rules")
    found = Search(cases, outcome.model, basis, rng).run(max_rules, 0.1 * error)
    summary = None if found.summary is None else fenced(found.summary, cases)
    found = Found(fenced(found.deciding, cases), summary)
    return Proposal(found, outcome.model, outcome.trials, outcome.gain.value, error)
