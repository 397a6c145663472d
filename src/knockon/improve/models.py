"""What every way of improving on practice shares: the rows it learns from, and what it forecasts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from knockon.arrays import Flags, Floats, Ints
from knockon.critic.steps import Steps

KEEP = -1  # as a choice: keep current practice. It indexes the last column of a payoff matrix.
CAUTION = 0.3  # standard errors taken off each action's advantage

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
        arrays = (self.chances, self.tried, self.sparse, self.ratio)
        return Cases(self.steps.take(chosen), *(array[chosen] for array in arrays))

    def thinned(self, most: int) -> "Cases":
        """At most about `most` rows, spread over the log, to use as states only."""
        if len(self) <= most:
            return self
        golden = np.arange(len(self)) * 0.6180339887498949 % 1  # no rhythm to echo the histories'
        chosen = golden < most / len(self)
        chosen[np.argmax(self.steps.first)] = True
        return self.take(chosen)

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
    doubt: Floats  # the advantage's standard error
    today: Floats  # the advantage in this row's reward alone
    tried: Flags

    @cached_property
    def payoff(self) -> Floats:
        """What each choice is worth to a careful chooser; the last column, to keep, is 0."""
        careful = self.advantage - CAUTION * self.doubt
        typical = np.abs(self.advantage[self.tried]).mean() if self.tried.any() else 0.0
        # A rule may brush an untried action, at a price, but not one that practice never takes.
        price = np.where(self.cases.chances < 1e-3, 5, 0.5) * (typical or 1.0)
        payoff = np.where(self.tried, careful, np.minimum(careful, 0) - price)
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


def average(forecasts: list[tuple[float, Forecast]]) -> Forecast:
    keep, advantage, doubt, today, tried = (
        np.sum([weight * getattr(forecast, name) for weight, forecast in forecasts], axis=0)
        for name in ("keep", "advantage", "doubt", "today", "tried")
    )
    return Forecast(forecasts[0][1].cases, keep, advantage, doubt, today, tried >= 0.5)


def against_practice(values: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """Split action values into practice's value and each action's advantage over it."""
    keep = np.einsum("na,na->n", values, chances)
    return keep, values - keep[:, None]


def contrast_error(variance: Floats, chances: Floats) -> Floats:
    """The standard error of those advantages, given each action value's own variance."""
    mixed = np.einsum("na,na->n", variance, chances**2)[:, None]
    return np.asarray(np.sqrt(np.maximum((1 - 2 * chances) * variance + mixed, 0)))


def sparse_cost(cases: Cases) -> float:
    """Charged for each period in a situation that the log seldom saw, so that plans avoid them."""
    return 0.25 * float(cases.steps.reward.std())
