"""Weighted sums of columns for detailed rules to test: boxes follow a slanting edge badly."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from knockon.arrays import Floats
from knockon.data.columns import Column
from knockon.data.encoding import Scale, encode
from knockon.improve.models import Cases
from knockon.policies.policy import Score

MOST_SCORES = 3
LEAST_TERMS = 3  # a tree copes with fewer


@dataclass(frozen=True, eq=False)
class Scores:
    scores: tuple[Score, ...] = ()
    scales: tuple[Scale, ...] = ()

    def added_to(self, cases: Cases) -> Cases:
        """The cases as rules see them: the context, then the scores."""
        steps = cases.steps
        codes = [steps.codes[:, : steps.context]]
        for score, scale in zip(self.scores, self.scales, strict=True):
            codes.append(np.searchsorted(scale.edges, _values(score, cases).to_numpy())[:, None])
        scales = steps.scales[: steps.context] + self.scales
        stacked = np.hstack(codes).astype(np.uint16)
        return replace(
            cases, steps=replace(steps, codes=stacked, scales=scales, context=len(scales))
        )


def find_scores(cases: Cases, advantage: Floats) -> Scores:
    """A straight-line fit to the lead of one action over another, for the closest rivals."""
    steps = cases.steps
    numbers = [
        (scale, steps.codes[:, column])
        for column, scale in enumerate(steps.scales[: steps.context])
        if scale.column.kind in ("number", "integer") and scale.size > 2
    ]
    if len(numbers) < LEAST_TERMS or steps.tabular:
        return Scores()
    x = np.column_stack([np.r_[scale.centres, np.nan][codes] for scale, codes in numbers])
    middle = np.array([np.median(scale.centres) for scale, _ in numbers])
    x = np.where(np.isnan(x), middle, x) - middle
    spread = x.std(axis=0) + 1e-300
    x = np.c_[x / spread, np.ones(len(x))]
    rivals = np.sort(np.argsort(advantage, axis=1)[:, -2:], axis=1)
    pairs, counts = np.unique(rivals, axis=0, return_counts=True)
    names = {scale.column.name.casefold() for scale in steps.scales}
    scores: list[Score] = []
    for one, other in pairs[np.argsort(-counts, kind="stable")[:MOST_SCORES]]:
        slopes = np.linalg.lstsq(x, advantage[:, one] - advantage[:, other], rcond=1e-6)[0][:-1]
        used = np.flatnonzero(np.abs(slopes) > 0.08 * np.abs(slopes).max())
        if len(used) >= LEAST_TERMS:
            name = f"score_{len(scores) + 1}"
            while name in names:
                name += "_"
            terms = (
                (numbers[j][0].column.name, float(f"{slopes[j] / spread[j]:.3g}"), float(middle[j]))
                for j in used
            )
            scores.append(Score(name, tuple(terms)))
    scales = (encode(Column(score.name, "number"), _values(score, cases))[0] for score in scores)
    return Scores(tuple(scores), tuple(scales))


def _values(score: Score, cases: Cases) -> pl.Series:
    steps, used = cases.steps, {term[0] for term in score.terms}
    columns = {
        scale.column.name: np.r_[scale.centres, np.nan][steps.codes[:, column]]
        for column, scale in enumerate(steps.scales[: steps.context])
        if scale.column.name in used
    }
    return score.of(pl.DataFrame(columns))
