"""What every way of improving on practice shares: the rows it learns from, and its forecast."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from knockon.arrays import Flags, Floats, Ints
from knockon.critic.steps import Steps

KEEP = -1  # as a choice: keep current practice. It indexes the last column of a payoff matrix.

Chooser = Callable[["Cases"], Ints]


@dataclass(frozen=True, eq=False)
class Cases:
    """Steps, with what practice does at each and which actions the log has evidence for."""

    steps: Steps
    chances: Floats
    tried: Flags  # rows by actions
    sparse: Flags  # the log has few rows like this one
    ratio: Floats  # undoes whatever steered practice beyond the context

    def __len__(self) -> int:
        return len(self.steps)

    def take(self, chosen: Flags) -> "Cases":
        chances, tried, sparse = self.chances[chosen], self.tried[chosen], self.sparse[chosen]
        return Cases(self.steps.take(chosen), chances, tried, sparse, self.ratio[chosen])

    def thinned(self, most: int) -> "Cases":
        """At most about `most` rows, spread over the log, to use as states only."""
        if len(self) <= most:
            return self
        return self.take(spread_out(len(self), most / len(self)))

    def looking_ahead(self) -> "Cases":
        """Trade a horizon for the discount that sees as far, on average, from each period in it."""
        steps = self.steps
        if steps.horizon is None:
            return self
        weights = steps.discount ** np.arange(steps.horizon)
        sight = weights @ np.cumsum(weights)[::-1] / weights.sum()
        return replace(self, steps=replace(steps, discount=1 - 1 / sight, horizon=None))


@dataclass(frozen=True, eq=False)
class Forecast:
    """For some cases, each action's long-run value against that of keeping current practice."""

    cases: Cases
    keep: Floats
    advantage: Floats
    today: Floats  # the advantage in this row's reward alone
    tried: Flags

    @cached_property
    def payoff(self) -> Floats:
        """What each choice is worth; the last column, to keep current practice, is 0."""
        typical = np.abs(self.advantage[self.tried]).mean() if self.tried.any() else 0.0
        # A rule may brush an untried action, at a price, but not one that practice never takes.
        price = np.where(self.cases.chances < 1e-3, 5, 0.5) * (typical or 1.0)
        payoff = np.where(self.tried, self.advantage, np.minimum(self.advantage, 0) - price)
        return np.column_stack([payoff, np.zeros(len(payoff))])

    @cached_property
    def best(self) -> Ints:
        return _first_choice(self.payoff)

    @property
    def best_today(self) -> Ints:
        today = np.where(self.tried, self.today, -np.inf)
        return _first_choice(np.column_stack([today, np.zeros(len(today))]))

    def value(self, choice: Ints) -> Floats:
        return np.asarray(self.keep + self.payoff[np.arange(len(choice)), choice])


def _first_choice(payoff: Floats) -> Ints:
    return np.where(payoff.max(axis=1) > 0, payoff.argmax(axis=1), KEEP)


class Model(Protocol):
    def forecast(self, cases: Cases) -> Forecast:
        """Values when the best choices, or those given to `following`, are made from then on."""

    def following(self, chooser: Chooser) -> "Model": ...


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted average of models."""

    parts: list[tuple[float, Model]]

    def forecast(self, cases: Cases) -> Forecast:
        return average([(weight, model.forecast(cases)) for weight, model in self.parts])

    def following(self, chooser: Chooser) -> "Blend":
        return Blend([(weight, model.following(chooser)) for weight, model in self.parts])


def spread_out(rows: int, share: float) -> Flags:
    """A share of the rows, picked by the golden ratio so as not to echo any rhythm in them."""
    return np.arange(rows) * 0.6180339887498949 % 1 < share


def average(forecasts: list[tuple[float, Forecast]]) -> Forecast:
    keep, advantage, today, tried = (
        np.sum([weight * getattr(forecast, name) for weight, forecast in forecasts], axis=0)
        for name in ("keep", "advantage", "today", "tried")
    )
    return Forecast(forecasts[0][1].cases, keep, advantage, today, tried >= 0.5)


def against_practice(values: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """Split action values into practice's value and each action's advantage over it."""
    keep = np.einsum("na,na->n", values, chances)
    return keep, values - keep[:, None]


def sparse_cost(cases: Cases) -> float:
    """Charged for each period in a situation that the log seldom saw, so that plans avoid them."""
    return 0.25 * float(cases.steps.reward.std())
