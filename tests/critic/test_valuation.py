"""The critic's estimators against exact answers on a small known process."""

import numpy as np
import polars as pl
import pytest

from knockon.critic.design import make_design, value_basis
from knockon.critic.observed import observed_gain
from knockon.critic.pooled import pooled_gain
from knockon.critic.valuation import Equations, compare, model_gain

RNG = np.random.default_rng(0)
MOVES, REWARDS = RNG.dirichlet(np.ones(4), (4, 2)), RNG.normal(size=(4, 2))
PRACTICE, CHOICE = (
    np.array([[0.7, 0.3], [0.5, 0.5], [0.2, 0.8], [0.6, 0.4]]),
    np.array([1, 0, -1, 1]),
)
ROLES = {
    "action": "a",
    "reward": "r",
    "id": "who",
    "time": "t",
    "ends": "cut-off",
    "propensity": "p",
}


def simulate(entities, periods=8):
    rng, tables = np.random.default_rng(1), []
    state = np.zeros(entities, int)
    for t in range(periods):
        a = (rng.random(entities) < PRACTICE[state, 1]) * 1
        columns = {"who": np.arange(entities), "s": state, "a": a, "p": PRACTICE[state, a]}
        columns |= {"r": REWARDS[state, a] + rng.normal(size=entities), "z": rng.random(entities)}
        tables.append(pl.DataFrame(columns).with_columns(t=t))
        state = (MOVES[state, a].cumsum(axis=1) < rng.random((entities, 1))).sum(axis=1)
    return pl.concat(tables)


def exact_gain(discount, horizon):
    def value(policy):
        moves, rewards = np.einsum("sa,sat->st", policy, MOVES), (policy * REWARDS).sum(axis=1)
        if horizon is None:
            return np.linalg.solve(np.eye(4) - discount * moves, rewards)[0]
        return sum(
            (np.linalg.matrix_power(discount * moves, t) @ rewards)[0] for t in range(horizon)
        )

    return value(np.where(CHOICE[:, None] < 0, PRACTICE, np.eye(2)[CHOICE])) - value(PRACTICE)


@pytest.mark.parametrize(("discount", "horizon"), [(0.9, None), (0.9999, None), (1, 40), (0.8, 5)])
def test_every_estimator_finds_the_exact_gain(to_steps, discount, horizon):
    steps = to_steps(
        simulate(6000), **ROLES, context=["s", "z"], discount=discount, horizon=horizon
    )
    choice, basis = CHOICE[steps.codes[:, 0]], value_basis(steps, 1000)
    ratio = np.where(choice < 0, 1, (choice == steps.action) / steps.propensity)
    design, ones = make_design(steps, basis), np.ones(len(steps))
    sides = compare(
        Equations(steps, design, ratio), Equations(steps, design, ones), discount, steps.horizon
    )
    truth = exact_gain(discount, horizon)
    estimates = [
        model_gain(*sides),
        pooled_gain(steps, basis, choice, ones),
        observed_gain(*sides, 2),
    ]
    for estimate in estimates:
        error = estimate.error(steps)[0]
        assert abs(estimate.value - truth) < 3 * error < abs(truth)


def test_practice_gains_nothing_over_itself(to_steps):
    steps = to_steps(simulate(200), **ROLES, context=["s", "z"], discount=0.9)
    equations = Equations(steps, make_design(steps, value_basis(steps, 1000)), np.ones(len(steps)))
    gain = model_gain(*compare(equations, equations, 0.9, None)).interval(steps)
    assert (gain.low, gain.high) == pytest.approx((0, 0), abs=1e-9)
