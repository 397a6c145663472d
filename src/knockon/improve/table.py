"""A table model of the log, solved by dynamic programming.

Solved as if exact, a table chases its own noise. Here each action's outcomes are mixed with those
of its whole state, in the proportion that is right if actions differ as much as they seem to.
"""

from copy import copy

import numpy as np
import scipy.sparse as sp

from knockon.arrays import Floats, Ints
from knockon.critic.design import outcomes
from knockon.improve.models import CAUTION, Cases, Chooser, Forecast, contrast_error, sparse_cost
from knockon.learners.trees import grow, inside
from knockon.markov.mdp import MDP

LEAST_TRIES = 3


class TableModel:
    """States are the distinct contexts if they recur, or else the leaves of a tree."""

    def __init__(self, cases: Cases) -> None:
        steps = cases.steps
        self._cases, self._discount = cases, min(steps.discount, 1 - 1e-7)
        self._boxes = None
        if steps.cell is None:
            some = slice(None, None, 1 + len(steps) // 20_000)
            targets = outcomes(steps)[some]
            tree = grow(
                steps.codes[some], steps.scales, targets / (targets.std(axis=0) + 1e-300),
                np.ones(len(targets)), leaves=64, least_rows=25 * steps.arms, least_gain=10,
            )  # fmt: skip
            self._boxes = [leaf.box for leaf in tree.leaves]
        self._states = len(self._boxes) if self._boxes else int(np.max(steps.cell)) + 1
        state, arms = self._state(cases), steps.arms
        # Two more states close the table: one for contexts not in these rows, and the end.
        size = self._states + 2
        after = np.where(steps.follows, np.roll(state, -1), size - 1)
        pair, weight = state * arms + steps.action, steps.weight * cases.ratio
        reward = steps.reward - sparse_cost(cases) * cases.sparse
        self._tries = np.bincount(pair, steps.weight, size * arms).reshape(size, arms)

        usual, usual_reward = _averages(state, after, steps.weight, reward, size, size)
        everyone, mean_reward = _averages(0 * state, after, steps.weight, reward, 1, size)
        own = self._tries.sum(axis=1) / (self._tries.sum(axis=1) + 0.5)
        rest = np.r_[1 - own[:-1], 0] * (own < 0.8)
        own = np.r_[1 - rest[:-1], 0]
        usual = usual * own[:, None] + sp.csr_array(rest[:, None]) @ everyone
        usual = usual + sp.csr_array(([1.0], ([size - 1], [size - 1])))
        usual_reward = own * usual_reward + rest * mean_reward
        practice = MDP(usual, usual_reward[:, None]).evaluate(np.ones((size, 1)), self._discount)

        target = reward + self._discount * practice[after]
        noise, prior_rows = _variances(pair, steps.weight, target, self._tries)
        trust = (self._tries / (self._tries + prior_rows)).reshape(-1, 1)
        moves, rewards = _averages(pair, after, weight, reward, size * arms, size)
        owner = np.repeat(np.arange(size), arms)
        moves = moves * trust + usual[owner] * (1 - trust)
        rewards = (trust[:, 0] * rewards + (1 - trust[:, 0]) * usual_reward[owner]).reshape(size, arms)

        rows = np.maximum(np.bincount(state, minlength=size), 1)[:, None]
        chances, tried = (_sum_by(state, each, size) / rows for each in (cases.chances, cases.tried))
        self._doubt = contrast_error(noise / (self._tries + prior_rows), chances)
        self._tried = (self._tries >= LEAST_TRIES) & (tried > 0)
        order = np.c_[np.arange(size * arms).reshape(size, arms), size * arms + np.arange(size)]
        self._honest = MDP(sp.vstack([moves, usual]).tocsr()[order.ravel()], np.c_[rewards, usual_reward])
        careful = np.c_[rewards - CAUTION * self._doubt, usual_reward]
        self._careful = MDP(self._honest.transitions, careful)
        open_ = np.where(np.c_[self._tried, np.ones(size, bool)], careful, -np.inf)
        self._values = MDP(self._honest.transitions, open_).solve(self._discount).values

    def forecast(self, cases: Cases) -> Forecast:
        state = self._state(cases)
        q, today = self._honest.action_values(self._values, self._discount), self._honest.rewards
        advantage, today = ((each[:, :-1] - each[:, -1:])[state] for each in (q, today))
        tried = self._tried[state] & cases.tried
        return Forecast(cases, q[state, -1], advantage, self._doubt[state], today, tried)

    def following(self, chooser: Chooser) -> "TableModel":
        cases = self._cases.thinned(30_000)
        policy = np.zeros(self._careful.rewards.shape)
        np.add.at(policy, (self._state(cases), chooser(cases)), 1)
        policy[~policy.any(axis=1), -1] = 1
        model = copy(self)
        model._values = self._careful.evaluate(policy / policy.sum(axis=1)[:, None], self._discount)
        return model

    def _state(self, cases: Cases) -> Ints:
        if self._boxes is None:
            return np.minimum(np.asarray(cases.steps.cell), self._states)
        state = np.zeros(len(cases), dtype=np.int64)
        for index, box in enumerate(self._boxes):
            state[inside(box, cases.steps.codes)] = index
        return state


def _sum_by(key: Ints, values: Floats, size: int) -> Floats:
    return np.column_stack([np.bincount(key, column, size) for column in values.T])


def _averages(
    key: Ints, after: Ints, weight: Floats, reward: Floats, keys: int, states: int
) -> tuple[sp.csr_array, Floats]:
    """For each key, the distribution of the next state and the mean reward."""
    share = weight / np.maximum(np.bincount(key, weight, keys), 1e-300)[key]
    return sp.csr_array((share, (key, after)), (keys, states)), np.bincount(key, share * reward, keys)


def _variances(pair: Ints, weight: Floats, target: Floats, tries: Floats) -> tuple[float, float]:
    """The noise within an action's rows, and its ratio to the variance between actions."""
    sums = np.bincount(pair, weight * target, tries.size).reshape(tries.shape)
    rows = np.maximum(tries.sum(axis=1, keepdims=True), 1e-9)
    means = sums / np.maximum(tries, 1e-9)
    pairs, states = np.count_nonzero(tries), np.count_nonzero(tries.any(axis=1))
    noise = weight @ (target - means.ravel()[pair]) ** 2 / max(tries.sum() - pairs, 1)
    between = (tries * (means - sums.sum(axis=1, keepdims=True) / rows) ** 2).sum()
    reach = (tries * (1 - tries / rows)).sum()
    # Never quite zero: the estimate is itself uncertain by about this much.
    excess = max(between - noise * (pairs - states), noise * (2 * (pairs - states)) ** 0.5)
    return float(noise), float(np.clip(noise * reach / (excess + 1e-300), 1e-3, 1e6))
