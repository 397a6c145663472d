"""Can the log speak for a policy? Its weights on the rows, and the checks on them."""

from dataclasses import replace

import numpy as np

from knockon.arrays import Flags, Floats, Ints
from knockon.critic.evidence import Check
from knockon.critic.practice import LEAST_CHANCE
from knockon.critic.steps import Steps

FORCED = 0.999  # a recorded propensity this high means that nothing else could have been done


def ratios(steps: Steps, chances: Floats, choice: Ints) -> Floats:
    """The policy's chance of each logged action over practice's. A negative choice keeps practice."""
    chance = steps.propensity
    if chance is None:
        chance = np.maximum(chances[np.arange(len(steps)), steps.action], LEAST_CHANCE / 2)
    return np.where(choice < 0, 1.0, (choice == steps.action) / chance)


def untried(steps: Steps, chances: Floats, choice: Ints, fixed: bool) -> Flags:
    """Rows at which the policy chooses what practice would never have done."""
    departs = (choice >= 0) & (choice != steps.action)
    if steps.propensity is not None:
        never = chances[np.arange(len(steps)), choice] < LEAST_CHANCE / 10
        return np.asarray(departs & (never | (steps.propensity >= FORCED)))
    return np.asarray(departs & (fixed | (chances[np.arange(len(steps)), choice] < LEAST_CHANCE / 4)))


def check_propensities(steps: Steps, chances: Floats) -> tuple[Steps, Check | None]:
    """Drop recorded propensities that the actions contradict. `chances` must not have seen them.

    If the record is right, no model can foresee the actions better than it does, and weighting an
    action's rows by it gives back all the rows in which that action was possible.
    """
    if steps.propensity is None:
        return steps, None
    taken = chances[np.arange(len(steps)), steps.action]
    edge = np.log((taken + 1e-4) / steps.propensity)
    wrong = edge.mean() > 0.002 + 3.5 * edge.std() / len(edge) ** 0.5
    free = steps.propensity < FORCED
    for action in np.flatnonzero(chances[free].sum(axis=0) >= 200):
        expected = chances[free, action]
        excess = (steps.action[free] == action) * expected / steps.propensity[free] - expected
        error = excess.std() / len(excess) ** 0.5
        # Too few is also what a model leaking chance to closed actions would show: allow for it.
        leak = 0.02 if excess.mean() > 0 else 0.1
        wrong |= abs(excess.mean()) > 3.5 * error + leak * expected.mean()
    if not wrong:
        return steps, Check("Propensities", True, "The recorded propensities fit the actions taken.")
    finding = (
        "The recorded propensities do not fit the actions taken, so estimated ones were used. "
        "Each row should hold the probability of the action that was taken in it."
    )
    return replace(steps, propensity=None), Check("Propensities", False, finding)
