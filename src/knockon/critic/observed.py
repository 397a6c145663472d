"""The model-free gain: observed rewards, weighted by the propensities of the actions before them.

The model's estimate is corrected by its residuals, each weighted by the product of the ratios over
a window of earlier rows. A window as long as the histories gives the step-wise doubly robust
estimate (Jiang and Li, 2016), which needs no model to be right. Long histories have too few rows
that follow the policy for that long, so the window is as long as the log can bear (Hu and Wager,
2023), and each action before the window is weighted singly.
"""

import numpy as np

from knockon.arrays import Floats, Ints
from knockon.critic.holdout import has_blocks
from knockon.critic.memory import MOST_LAGS
from knockon.critic.steps import Steps
from knockon.critic.valuation import Estimate, Valuation, luck, model_gain

LEAST_ROWS = 40  # effective rows that must follow the policy through a window


def most_lags(steps: Steps) -> int:
    fading = np.log(0.02) / np.log(np.clip(steps.discount, 1e-9, 1 - 1e-9))
    lags = min(MOST_LAGS, steps.run_lengths().max(), fading + 1, (steps.horizon or np.inf) - 1)
    return int(lags) if steps.sequential else 0


def longest_window(steps: Steps, ratio: Floats, chances: Floats, choice: Ints) -> int:
    """The longest window over which enough rows follow the policy.

    Weights that look even may only lack the rare, heavy ones, so their expected squares count too.
    """
    room, lags = steps.run_lengths(), most_lags(steps)
    square = np.where(choice < 0, 1, 1 / np.maximum(chances[np.arange(len(steps)), choice], 0.02))
    product, expected = ratio * steps.weight, square
    for window in range(1, lags + 1):
        whole = (room >= window) & (np.roll(steps.weight, -window) > 0)
        product = product * np.roll(ratio, -window) * whole
        expected = expected * np.roll(square, -window) * whole
        seen = product.sum() ** 2 > LEAST_ROWS * (product @ product)
        if not seen or whole.sum() ** 2 <= LEAST_ROWS / 2 * expected.sum():
            return window - 1
    return lags


def observed_gain(policy: Valuation, practice: Valuation, window: int) -> Estimate:
    if window:
        gain = _corrected(policy, window) - _corrected(practice, window)
    else:
        gain = model_gain(policy, practice)
    steps = policy.equations.steps
    room, residuals = steps.run_lengths(), practice.residuals() * steps.weight
    departure, noise = policy.equations.ratio - 1, np.zeros(len(steps))
    staged, occupancy = steps.horizon is not None, policy.occupancy()
    for lag in range(window + 1, most_lags(steps) + 1):
        occupancy = policy.occupancy(lag) if staged else occupancy
        later = np.roll(residuals, -lag) * (room >= lag)
        seen = _seen(steps, room, lag)
        if seen.sum() >= 0.2 * steps.weight.sum():
            fill = steps.weight.sum() / (steps.weight @ seen)
            noise += steps.discount**lag * fill * occupancy * seen * departure * later
    return gain + Estimate(float(noise.sum()), noise, np.zeros(len(steps)))


def _seen(steps: Steps, room: Ints, lag: int) -> Floats:
    """1 for rows whose fate `lag` periods on is known: an ending, or a row and what followed it."""
    rows = np.arange(len(steps))
    seen = steps.weight[rows + np.minimum(room, lag)] > 0
    if not steps.ended[steps.period == steps.period.max()].all():
        # Near the end of the log only the entities that ended would be seen.
        seen &= steps.period + lag < steps.period.max()
    return np.asarray(seen, dtype=float)


def _corrected(valuation: Valuation, window: int) -> Estimate:
    model = valuation.estimate()
    equations, steps = valuation.equations, valuation.equations.steps
    room, residuals = steps.run_lengths(), valuation.residuals() * equations.inflation
    # Blocks seldom hold an entity's first rows, so any row stands in for one.
    start = (
        steps.weight / steps.weight.sum() if has_blocks(steps) else steps.first / steps.first.sum()
    )
    value, noise, product = model.value, np.zeros(len(steps)), np.ones(len(steps))
    spread, unseen = valuation.spread(), 0.0
    for lag in range(window + 1):
        alive = room >= lag
        product = product * np.where(alive, np.roll(equations.ratio, -lag), 1)
        mass = start if lag < window else valuation.occupancy(window)
        weight = mass * product * _seen(steps, room, lag)
        if weight.sum() <= 0:
            continue
        later = np.roll(residuals, -lag) * alive
        mean, scale = weight @ later / weight.sum(), steps.discount**lag * mass.sum()
        value += scale * mean
        leverage = scale * weight / weight.sum()
        noise += leverage * (later - mean)
        unseen += luck(leverage * alive, later, spread)
    return Estimate(float(value), noise, model.start, unseen)
