"""From a model to rules: a short list if it does about as well, else a long one and a summary."""

from dataclasses import dataclass, field

import numpy as np

from knockon.arrays import Floats, Ints
from knockon.critic.design import make_design
from knockon.critic.holdout import sample
from knockon.critic.overlap import drifting, ratios
from knockon.critic.valuation import Equations, Valuation
from knockon.improve.models import KEEP, Cases, Model
from knockon.improve.rule_lists import BoxRule, ListSearch, choices
from knockon.improve.rule_tree import detailed_rules
from knockon.improve.scores import Scores, find_scores
from knockon.learners.basis import Basis

SHORT = 10  # rules in a list that a person will read
AS_WELL = 0.02  # the share of the gain that brevity may cost
EDGE = 0.05  # the share of rows at the end of a range
LIST_ROWS, TREE_ROWS = 10_000, 40_000


@dataclass(frozen=True, eq=False)
class Found:
    deciding: list[BoxRule]
    summary: list[BoxRule] | None = None
    scores: Scores = field(default_factory=Scores)

    def choices(self, cases: Cases) -> Ints:
        return choices(self.deciding, self.scores.added_to(cases))


class Search:
    """A policy's loss is the sum of its regrets over the states that it, not practice, visits."""

    def __init__(self, cases: Cases, model: Model, basis: Basis, rng: np.random.Generator) -> None:
        chosen = np.isin(cases.steps.source, sample(cases.steps, TREE_ROWS, rng).source)
        self._cases, self._model = cases.take(chosen), model
        steps = self._cases.steps
        self._design = make_design(steps, Basis(basis.terms[:50])) if steps.sequential else None
        # Each row's share of a total, should the fitted dynamics fail to settle.
        staying = steps.discount * (1 - steps.ended.mean())
        self._mass = 1 / (len(steps) * max(1 - staying, 1e-9))
        self._usual = np.maximum(self._occupancy(np.full(len(steps), KEEP)), 0)
        self._usual += 0.05 * self._usual.mean()
        self._some = self._cases.thinned(LIST_ROWS)
        self._kept = np.isin(steps.source, self._some.steps.source)

    def run(self, most: int | None, slack: float) -> Found:
        """`slack` is a loss too small to detect, however small the gain."""
        forecast = self._model.forecast(self._cases)
        if (forecast.best == KEEP).all():
            return Found([])
        visits = self._visits(forecast.best)
        search = ListSearch(self._some, (forecast.payoff * visits[:, None])[self._kept])
        gain = float(self._usual @ forecast.payoff.max(axis=1))
        allowance = max(AS_WELL * gain, min(slack, 2 * AS_WELL * gain))
        scale = visits.sum() / visits[self._kept].sum()
        rules: list[BoxRule] = []
        for rules in search.lengthen(most or SHORT):
            if scale * (search.attainable - search.total(rules)) <= allowance:
                return Found(self._improved(rules)[0])
        rules, value = self._improved(rules)
        # A model overrates its own fine detail, so the list gets twice the allowance here.
        if most is None:
            scores = find_scores(self._cases, forecast.advantage)
            tree = detailed_rules(scores.added_to(self._cases), forecast.payoff, visits)
            detailed = Found(tree, rules if len(tree) > SHORT else None, scores)
            if self._value(detailed)[1] > value + 2 * allowance:
                return detailed
        return Found(rules)

    def brakes(self, found: Found) -> list[BoxRule]:
        """Rules to put first, which hand back to practice near the end of the log's range."""
        if self._design is None:
            return []
        steps, brakes = self._cases.steps, []
        keeping = np.full(len(steps), KEEP)
        drift = drifting(self._valued(found.choices(self._cases)), self._valued(keeping))
        for column, upward in drift.items():
            counts = np.bincount(steps.codes[:, column], minlength=steps.scales[column].size)[:-1]
            below = np.cumsum(counts) / counts.sum()
            edge = below - counts / counts.sum() >= 1 - EDGE if upward else below <= EDGE
            brakes += [BoxRule({column: np.r_[edge, False]}, KEEP)] * bool(edge.any())
        return brakes

    def _improved(self, rules: list[BoxRule]) -> tuple[list[BoxRule], float]:
        """Policy iteration among lists: each is tuned to its own values and its own states."""
        model, value = self._value(Found(rules))
        for _ in range(2 if self._design else 0):
            visits = self._visits(choices(rules, self._cases))[self._kept]
            payoff = model.forecast(self._some).payoff * visits[:, None]
            trial = ListSearch(self._some, payoff).polish(rules)
            trial_model, trial_value = self._value(Found(trial))
            if trial_value <= value:
                break
            rules, model, value = trial, trial_model, trial_value
        return rules, value

    def _value(self, found: Found) -> tuple[Model, float]:
        """The model that follows the rules, and their gain over practice."""
        model = self._model.following(found.choices)
        forecast = model.forecast(self._some)
        own = forecast.value(found.choices(self._some))
        usual = self._usual[self._kept] * self._usual.sum() / self._usual[self._kept].sum()
        # The gain over practice is the policy's own advantage, summed over practice's states.
        return model, float(usual @ (own - forecast.keep))

    def _occupancy(self, choice: Ints) -> Floats:
        steps = self._cases.steps
        if self._design is None:
            return np.full(len(steps), 1 / len(steps))
        valuation = self._valued(choice)
        return valuation.occupancy() if valuation.stable() else steps.weight * self._mass

    def _valued(self, choice: Ints) -> Valuation:
        assert self._design is not None
        steps = self._cases.steps
        return Equations(steps, self._design, ratios(steps, self._cases.chances, choice)).rough

    def _visits(self, choice: Ints) -> Floats:
        # Some weight stays on practice's states: the occupancy is rough, and people stray.
        visits = np.clip(self._occupancy(choice), 0, 30 * self._usual.mean())
        return np.asarray(0.85 * visits + 0.15 * self._usual)
