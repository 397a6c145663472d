"""The model-free gain: observed rewards, weighted by the propensities of the actions before them.

The model's estimate is corrected by its residuals, each weighted by the product of the ratios over
a window of earlier rows. A window as long as the histories gives the step-wise doubly robust
estimate (Jiang and Li, 2016), which needs no model to be right. Long histories have too few rows
that follow the policy for that long, so the window is as long as the log can bear (Hu and Wager,
2023), and each action before the window is weighted singly.
"""

import numpy as np

from knockon.arrays import Floats
from knockon.critic.holdout import has_blocks
from knockon.critic.memory import MOST_LAGS
from knockon.critic.steps import Steps
from knockon.critic.valuation import Estimate, Valuation

LEAST_ROWS = 40  # effective rows that must follow the policy through a window


def most_lags(steps: Steps) -> int:
    fading = np.log(0.02) / np.log(np.clip(steps.discount, 1e-9, 1 - 1e-9))
    lags = min(MOST_LAGS, steps.run_lengths().max(), fading + 1, (steps.horizon or np.inf) - 1)
    return int(lags) if steps.sequential else 0


def longest_window(steps: Steps, ratio: Floats) -> int:
    room, lags = steps.run_lengths(), most_lags(steps)
    product = ratio * steps.weight
    for window in range(1, lags + 1):
        product = product * np.roll(ratio, -window) * (room >= window)
        product *= np.roll(steps.weight, -window) > 0
        if product.sum() ** 2 <= LEAST_ROWS * (product @ product):
            return window - 1
    return lags


def observed_gain(policy: Valuation, practice: Valuation, window: int) -> Estimate:
    gain = _corrected(policy, window) - _corrected(practice, window)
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


def _seen(steps: Steps, room: Floats, lag: int) -> Floats:
    """1 for rows whose fate `lag` periods on is known: an ending, or a row and what followed it."""
    rows = np.arange(len(steps))
    seen = steps.weight[rows + np.minimum(room, lag)] > 0
    if not steps.ended[steps.period == steps.period.max()].all():
        # Near the end of the log only the entities that ended would be seen.
        seen &= steps.period + lag < steps.period.max()
    return np.asarray(seen, dtype=float)


def _corrected(valuation: Valuation, window: int) -> Estimate:
    model = valuation.estimate()
    if not window:
        return model
    equations, steps = valuation.equations, valuation.equations.steps
    room, residuals = steps.run_lengths(), valuation.residuals() * equations.inflation
    # Blocks seldom hold an entity's first rows, so any row stands in for one.
    start = steps.weight / steps.weight.sum() if has_blocks(steps) else steps.first / steps.first.sum()
    value, noise, product = model.value, np.zeros(len(steps)), np.ones(len(steps))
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
        noise += scale * weight * (later - mean) / weight.sum()
    return Estimate(float(value), noise, model.start)
