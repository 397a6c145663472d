"""Is the context enough? If so, earlier actions say nothing of a row's residual."""

import numpy as np
from scipy.special import stdtrit

from knockon.arrays import Floats, Ints
from knockon.critic.steps import Steps

MOST_LAGS = 24
FALSE_ALARMS = 0.004


def memory_reach(steps: Steps, residuals: Floats, chances: Floats) -> int:
    """The longest lag at which earlier actions predict `residuals`; 0 if they never do.

    Each action is centred on its chance, which makes it independent of all that came before.
    """
    room = steps.run_lengths()
    lags = min(MOST_LAGS, int(room.max()))
    if not steps.sequential or not lags:
        return 0
    common = np.argsort(-chances.mean(axis=0), kind="stable")[: min(8, 2 * steps.arms - 3)]
    surprise = (steps.action == common[:, None]) - chances.T[common]
    if steps.propensity is not None:  # exact, and right even if practice saw more than the context
        taken = chances[np.arange(len(steps)), steps.action]
        exact = (steps.action == common[:, None]) * taken / steps.propensity
        usable = (np.abs(np.log(taken / steps.propensity + 1e-9)) < 1.5).mean() > 0.98
        surprise = exact - chances.T[common] if usable else surprise
    # The row's own action explains part of its residual, and that part would only blur the test.
    own = np.linalg.lstsq(surprise @ surprise.T, surprise @ residuals, rcond=1e-9)[0]
    left = (residuals - own @ surprise) * steps.weight
    left = (left - left.mean()) * (steps.weight > 0)
    if left.std() <= 1e-6 * np.abs(steps.reward).max():
        return 0
    bound = 6 * left.std()
    left, surprise = (
        (left.clip(-bound, bound) / bound).astype(np.float32),
        surprise.astype(np.float32),
    )

    units = np.flatnonzero(np.r_[True, steps.unit[1:] != steps.unit[:-1]])
    reach, earlier = 0, np.zeros_like(surprise)
    for lag in range(1, lags + 1):
        lagged = np.roll(surprise * (room >= lag), lag, axis=1)
        earlier += lagged
        # Short lags are likelier, so they get more of the allowance for false alarms.
        share = FALSE_ALARMS / (2 * len(common)) / (lag + 1) / np.log(lags + 2)
        if _stands_out(lagged * left, units, share) or (
            not reach
            and lag in (2, 4, 8, 16, lags)
            and _stands_out(earlier * left, units, FALSE_ALARMS / 10 / len(common))
        ):
            reach = lag
    return reach


def _stands_out(terms: Floats, units: Ints, chance: float) -> bool:
    """Whether any row of `terms` sums to more than chance allows, with units or rows as draws."""
    sums = np.add.reduceat(terms, units, axis=1).astype(float)
    variance = np.maximum(np.einsum("an,an->a", terms, terms), sums.var(axis=1) * len(units))
    bound = -stdtrit(max(len(units) - 1, 30), chance / 2)
    return bool((np.abs(sums.sum(axis=1)) > bound * np.sqrt(variance) + 1e-30).any())
