"""A model of current practice: the chance of each action in each situation.

A logistic model on curves and tree nodes finds slopes and sharp limits. Where the same situation
recurs, its own counts refine that.
"""

from dataclasses import dataclass

import numpy as np

from knockon.arrays import Floats, Ints
from knockon.critic.holdout import lots
from knockon.critic.steps import Steps
from knockon.learners.basis import OWN_LEVELS, Basis, box_basis, smooth_basis
from knockon.learners.logistic import class_chances, fit_logistic
from knockon.learners.trees import boosted_boxes, grow, inside

MOST_ROWS = 30_000
LEAST_CHANCE = 0.01  # an action rarer than this in a situation counts as untried there


@dataclass(frozen=True, eq=False)
class Practice:
    basis: Basis
    weights: Floats
    counts: Floats | None  # cells by actions
    strength: float  # how many rows the logistic model is worth in a cell
    fixed: bool  # the context all but dictates the action

    def chances(self, steps: Steps) -> Floats:
        chances = class_chances(self.basis.features(steps.codes), self.weights, steps.allowed)
        cells = recurring(steps)
        if self.counts is not None and cells is not None:
            known = cells < len(self.counts)
            counts = self.counts[cells * known] * known[:, None] * steps.allowed
            chances = counts + self.strength * chances
        return np.asarray(chances / chances.sum(axis=1, keepdims=True), dtype=float)


def recurring(steps: Steps) -> Ints | None:
    """The whole context if it recurs enough, else a category with too many levels for a basis."""
    if steps.cell is not None and (steps.tabular or steps.cell.max() < 100):
        return steps.cell
    sizes = [0 if scale.ordered else len(scale.levels) for scale in steps.scales]
    if max(sizes, default=0) <= OWN_LEVELS:
        return None
    return steps.codes[:, int(np.argmax(sizes))].astype(np.int64)


def fit_practice(steps: Steps, rng: np.random.Generator) -> Practice:
    most = MOST_ROWS * 4 // max(steps.arms, 4)
    rows = rng.permutation(len(steps))[:most]
    spare, fit = np.split(rows, [len(rows) // 5])
    codes, action = steps.codes[fit], steps.action[fit]
    common = np.argsort(-np.bincount(action, minlength=steps.arms), kind="stable")[:12]
    taken = (action[:, None] == common).astype(float)
    size = int(np.clip(len(fit) / 25, 4 * len(steps.scales) + 4, 50 + len(steps.scales)))
    smooth = smooth_basis(codes, steps.scales, taken[:, :4], np.zeros_like(action), size)
    basis = smooth + box_basis(boosted_boxes(codes, steps.scales, taken, 30)[0])
    roughness = np.array([sum(f.degree for f in term) for term in basis.terms])
    features, unseen = basis.features(codes), basis.features(steps.codes[spare])

    trial: Floats = np.zeros((len(basis), steps.arms))
    best, weights, chances = -np.inf, trial, trial
    for strength in (100, 3, 0.03):
        # Nodes have passed a test already, and are left free to take a chance down to nothing.
        penalty = np.select([roughness == 0, roughness == 1], [0.01, strength], 30 * strength)
        trial = fit_logistic(features, action, steps.allowed[fit], penalty, trial)
        guess = class_chances(unseen, trial, steps.allowed[spare])
        score = _fit(guess, steps.action[spare])
        if score <= best:
            break
        best, weights, chances = score, trial, guess

    counts, strength = None, 1.0
    if (cells := recurring(steps)) is not None:
        counts = np.zeros((cells.max() + 1, steps.arms))
        np.add.at(counts, (cells, steps.action), 1)
        others = counts[cells[spare]] - np.eye(steps.arms)[steps.action[spare]]
        blends = {k: others + k * chances for k in (1e6, 256, 64, 16, 4, 1, 0.25)}
        blends = {k: each / each.sum(axis=1, keepdims=True) for k, each in blends.items()}
        strength = max(blends, key=lambda k: _fit(blends[k], steps.action[spare]))
        chances = blends[strength]
    guesses = (chances, _deep_guess(steps, fit[:8000], spare))
    fixed = any(_is_fixed(guess, steps.action[spare]) for guess in guesses)
    return Practice(basis, weights, counts, strength, fixed)


def cross_fitted(steps: Steps, rng: np.random.Generator) -> tuple[Floats, bool]:
    """Chances for every row from a model of the other half, and whether practice is fixed."""
    half = lots(steps, rng) < 0.5
    chances, fixed = np.empty(steps.allowed.shape), True
    for side in (half, ~half):
        practice = fit_practice(steps.take(~side), rng)
        chances[side], fixed = practice.chances(steps.take(side)), fixed and practice.fixed
    return chances, fixed


def _deep_guess(steps: Steps, fit: Ints, spare: Ints) -> Floats:
    """Chances from a tree grown without pruning, which finds rules that no one split betrays."""
    taken = np.eye(steps.arms)[steps.action[fit]]
    tree = grow(
        steps.codes[fit], steps.scales, taken, np.ones(len(fit)),
        leaves=60, least_rows=3, least_gain=0.1,
    )  # fmt: skip
    chances, codes = np.zeros((len(spare), steps.arms)), np.asfortranarray(steps.codes[spare])
    for leaf in tree.leaves:
        chances[inside(leaf.box, codes)] = taken[leaf.rows].sum(axis=0) / (len(leaf.rows) + 1)
    return chances


def _fit(chances: Floats, action: Ints) -> float:
    return float(np.log(chances[np.arange(len(action)), action] + 1e-4).sum())


def _is_fixed(chances: Floats, action: Ints) -> bool:
    """Whether the model's few misses all lie where it is unsure, as at the edge of a fixed rule."""
    missed = chances.argmax(axis=1) != action
    guessing = len(action) - np.bincount(action, minlength=1).max()
    surest = np.argsort(-chances.max(axis=1), kind="stable")[: len(action) * 2 // 3]
    return bool(missed.sum() <= 0.2 * guessing and missed[surest].sum() <= 0.005 * len(surest) + 1)
