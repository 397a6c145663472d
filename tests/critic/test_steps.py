import numpy as np
import polars as pl
import pytest

from benchmarks.tasks import Churn, Machines
from knockon.critic.holdout import has_blocks, split

ROLES = {"action": "a", "reward": "r", "context": [], "id": "who", "time": "t"}


def test_nothing_is_learned_across_a_gap_or_past_a_cut(to_steps):
    table = pl.DataFrame({"who": [1] * 6, "t": [1, 2, 3, 5, 6, 7], "a": [0, 1] * 3, "r": range(6)})
    steps = to_steps(table, **ROLES, ends="cut-off", discount=0.5)
    assert steps.weight.tolist() == [1, 1, 0, 1, 1, 0]
    assert steps.totals(steps.reward, 9).tolist() == [1, 2, 2, 6.25, 6.5, 5]


def test_endings_in_the_last_period_do_not_inflate_the_rate_of_ending(to_steps):
    task = Churn(ends="left")
    task.periods = 2
    log = task.log(20_000)
    steps = to_steps(log, **task.options)
    rate = np.average(steps.ended, weights=steps.weight)
    assert rate == pytest.approx(log.filter(period=0)["left"].mean(), abs=1e-3)


def test_no_entity_is_on_both_sides_of_the_split(to_steps):
    task = Machines()
    learning, judged = split(to_steps(task.log(200), **task.options), np.random.default_rng(0))
    assert not set(learning.entity) & set(judged.entity)
    assert len(learning) == len(judged) == 2400


def test_one_long_history_is_split_into_separated_blocks(to_steps):
    task = Machines(periods=1000)
    steps = to_steps(task.log(1), **task.options)
    learning, judged = (
        side.source[side.weight > 0] for side in split(steps, np.random.default_rng(0))
    )
    assert has_blocks(steps)
    assert min(len(learning), len(judged)) > 300
    assert np.abs(learning[:, None] - judged).min() >= 3
