"""Fitted Q iteration on a basis of features.

    Q(s, a) = reward(s, a) + discount * survival(s, a) * E[V(next) | s, a, going on]

The three parts are fitted apart, because rewards and endings are noisy and the next state seldom
is: one regression of their sum would drown the knock-on effects in that noise. V is kept in the
basis, so each sweep costs the same however long the log is.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from knockon.arrays import Flags, Floats
from knockon.critic.steps import Steps
from knockon.improve.models import (
    CAUTION,
    Cases,
    Chooser,
    Forecast,
    against_practice,
    contrast_error,
    sparse_cost,
)
from knockon.learners.basis import Basis
from knockon.learners.ridge import ArmRidge, invert

PLANNING_ROWS = 6000
MOST_SWEEPS = 200


@dataclass(frozen=True, eq=False)
class _Parts:
    """What does not depend on V, for some cases."""

    cases: Cases
    features: Floats
    reward: Floats
    going: Floats  # discount times the chance of going on


class ArmFit:
    """A weighted regression, by action, of one target."""

    def __init__(self, steps: Steps, basis: Basis, weight: Floats, target: Floats) -> None:
        self._mean = float(np.average(target, weights=weight))
        centred = target - self._mean
        grams, products = _sums(steps, basis, weight, lambda rows: centred[rows, None])
        self.ridge = ArmRidge(grams, basis.traits())
        self.ridge.tune(products[:, :, 0], float(weight @ centred**2))
        self._weights = self.ridge.solve(products[:, :, 0]).T.astype(np.float32)

    def predict(self, features: Floats) -> Floats:
        return np.asarray(features @ self._weights, dtype=float) + self._mean


class FittedQ:
    def __init__(self, cases: Cases, basis: Basis) -> None:
        steps = cases.steps
        self._basis, self._discount, self._toll = basis, steps.discount, sparse_cost(cases)
        self._reward = ArmFit(steps, basis, cases.ratio, steps.reward)
        self._ending: ArmFit | None = None
        self._next: ArmRidge | None = None
        if not steps.sequential:
            return
        self._last = _last_bins(steps)
        at_risk = steps.weight * cases.ratio * ~self._is_last(steps)
        if at_risk @ steps.ended > 0:
            self._ending = ArmFit(steps, basis, at_risk, steps.ended.astype(float))
        self._endless = not steps.ended.any()

        moving = cases.ratio * steps.follows
        grams, self._moves = _sums(steps, basis, moving, lambda rows: basis.features(steps.codes[rows + 1]))
        self._next = ArmRidge(grams, basis.traits())
        self._plan = self._parts(cases.thinned(PLANNING_ROWS))
        features = self._plan.features.astype(float)
        smoothing = np.r_[1e-9, np.full(len(basis) - 1, 0.1)]
        self._project = (invert(features.T @ features + np.diag(smoothing)) @ features.T).astype(np.float32)
        self._level = np.r_[1.0, np.zeros(len(basis) - 1)]
        self._value = np.zeros(len(basis))
        self._scale = float(steps.reward.std()) or 1.0

        sample = np.flatnonzero(steps.follows)
        sample = sample[:: 1 + len(sample) // 20_000]
        here, there = basis.features(steps.codes[sample]), basis.features(steps.codes[sample + 1])
        self._typical = float(np.abs(self._plan.reward).mean())
        for rounds, sweeps in ((4, 8), (2, 25), (0, MOST_SWEEPS)):
            self._iterate(None, sweeps)
            if rounds:
                centred = self._value - self._level * self._mean_next(self._value)
                # Only its noise is needed of the target's sum of squares, which a sample tells.
                products = self._moves @ centred
                fit = self._next.solve(products)
                left = there @ centred - np.einsum("np,np->n", here, fit[steps.action[sample]])
                explained = 2 * np.vdot(fit, products) - np.einsum("ap,apq,aq->", fit, grams, fit)
                noise = np.average(left**2, weights=moving[sample]) * moving.sum()
                self._next.tune(products, float(explained + noise), rounds)

    def forecast(self, cases: Cases) -> Forecast:
        parts = self._parts(cases)
        q = parts.reward if self._next is None else self._q(parts, self._value)
        keep, advantage = against_practice(q, cases.chances)
        today = against_practice(parts.reward, cases.chances)[1]
        return Forecast(cases, keep, advantage, self._doubt(parts), today, cases.tried)

    def following(self, chooser: Chooser) -> "FittedQ":
        model = copy(self)
        if self._next is not None:
            model._iterate(chooser, MOST_SWEEPS)
        return model

    def _is_last(self, steps: Steps) -> Flags:
        last = np.zeros(len(steps), dtype=bool)
        for column, bins in self._last.items():
            last |= bins[steps.codes[:, column]]
        return last

    def _parts(self, cases: Cases) -> _Parts:
        features = self._basis.features(cases.steps.codes)
        reward = self._reward.predict(features) - self._toll * cases.sparse[:, None]
        parts = _Parts(cases, features, reward, np.full(reward.shape, self._discount))
        if self._next is None:
            return parts
        going = parts.going * ~self._is_last(cases.steps)[:, None]
        if self._ending is not None:
            going *= np.clip(1 - self._ending.predict(features), 0, 1)
        return replace(parts, going=going)

    def _mean_next(self, value: Floats) -> float:
        return float(self._moves[:, 0].sum(axis=0) @ value / self._moves[:, 0, 0].sum())

    def _ahead(self, parts: _Parts, value: Floats) -> Floats:
        assert self._next is not None
        mean = self._mean_next(value)
        weights = self._next.solve(self._moves @ (value - self._level * mean))
        ahead = parts.features @ weights.T.astype(np.float32)
        planned = self._plan.features @ (value - self._level * mean).astype(np.float32)
        return np.asarray(ahead.clip(planned.min(), planned.max()), dtype=float) + mean

    def _q(self, parts: _Parts, value: Floats) -> Floats:
        return parts.reward + parts.going * self._ahead(parts, value)

    def _doubt(self, parts: _Parts) -> Floats:
        variance = self._reward.ridge.uncertainty(parts.features)
        if self._next is not None:
            variance = variance + parts.going**2 * self._next.uncertainty(parts.features)
            if self._ending is not None:
                stake = self._ahead(parts, self._value) * (parts.going > 0)
                variance = variance + stake**2 * self._ending.ridge.uncertainty(parts.features)
        return contrast_error(variance, parts.cases.chances)

    def _iterate(self, chooser: Chooser | None, sweeps: int) -> None:
        plan = self._plan
        margin = CAUTION * self._doubt(plan)
        if chooser is None:
            margin = np.where(plan.cases.tried, margin, np.inf)
        else:
            choice = chooser(plan.cases)
            rows, acts = np.arange(len(choice)), choice >= 0

        def sweep(value: Floats) -> Floats:
            keep, advantage = against_practice(self._q(plan, value), plan.cases.chances)
            if chooser is None:
                best = keep + np.ascontiguousarray((advantage - margin).T).max(axis=0, initial=0)
            else:
                best = keep + (advantage - margin)[rows, choice] * acts
            mean = best.mean()
            value = (self._project @ (best - mean).astype(np.float32)).astype(float)
            # With no endings only differences in V matter, and they settle long before its level.
            return np.asarray(value if self._endless else value + self._level * mean)

        self._value = _fixed_point(sweep, self._value, 3e-4 * self._scale, sweeps)


def _sums(
    steps: Steps, basis: Basis, weight: Floats, targets: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """For each action, the weighted sums of features times features, and times `targets(rows)`."""
    grams = np.zeros((steps.arms, len(basis), len(basis)))
    products = np.zeros((steps.arms, len(basis), targets(np.arange(0)).shape[1]))
    for arm in range(steps.arms):
        taken = np.flatnonzero((steps.action == arm) & (weight > 0))
        for rows in np.array_split(taken, 1 + len(taken) // 4096):
            root = np.sqrt(weight[rows, None]).astype(np.float32)
            features = basis.features(steps.codes[rows]) * root
            grams[arm] += features.T @ features
            products[arm] += features.T @ (targets(rows) * root)
    return grams, products


def _last_bins(steps: Steps) -> dict[int, Flags]:
    """Bins after which every entity ends, such as a contract's last month."""
    found = {}
    chance = np.clip(steps.ended.mean(), 1e-9, 1 - 1e-9)
    for column, scale in enumerate(steps.scales):
        codes = steps.codes[:, column]
        endings = np.bincount(codes, steps.ended, scale.size)
        sure = (np.bincount(codes, steps.follows, scale.size) == 0) & (chance**endings < 1e-6)
        if sure.any():
            found[column] = sure
    return found


def _fixed_point(
    step: Callable[[Floats], Floats], point: Floats, tolerance: float, sweeps: int
) -> Floats:
    """Iterate with Anderson's acceleration; return the image of the point that moved least."""
    images: list[Floats] = []
    moves: list[Floats] = []
    best, least = point, np.inf
    for _ in range(sweeps):
        image = step(point)
        size = float(np.linalg.norm(image - point))
        if size < least:
            best, least = image, size
        if size <= tolerance:
            break
        if not size < 3 * least:  # the leap went astray: go on plainly from the best so far
            images, moves, point, least = [], [], best, np.inf
            continue
        images, moves = [*images[-10:], image], [*moves[-10:], image - point]
        mix = np.linalg.lstsq(np.diff(moves, axis=0).T, moves[-1], rcond=1e-5)[0]
        point = image - mix @ np.diff(images, axis=0)
    return best
