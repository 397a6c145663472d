"""Where the log has evidence: enough rows like this one, and enough that took the action."""

import numpy as np

from knockon.arrays import Floats
from knockon.critic.overlap import unsteered
from knockon.critic.practice import LEAST_CHANCE
from knockon.critic.steps import Steps
from knockon.improve.models import Cases
from knockon.learners.basis import Basis
from knockon.learners.ridge import invert

LEAST_ROWS = 10
LEAST_TRIES = 2
ROUGH_FEATURES = 24


def find_support(steps: Steps, chances: Floats, basis: Basis) -> Cases:
    # One over a row's leverage is the number of rows that a rough fit would average there.
    rows = max(len(steps) // 150, 1)
    features = basis.simplest(min(rows, ROUGH_FEATURES + len(steps.scales))).features(steps.codes)
    gram = (features.T @ features).astype(float)
    inverse = invert(gram + (1 + 1e-5 * len(steps)) * np.eye(len(gram))).astype(np.float32)
    crowd = 1 / np.einsum("np,np->n", features @ inverse, features)
    # An estimated chance may be the model's blur around a true zero; a recorded one is not.
    least = LEAST_CHANCE if steps.propensity is None else np.quantile(steps.propensity, 0.001) / 2
    least = float(np.clip(least, LEAST_CHANCE / 4, LEAST_CHANCE))
    sparse = crowd < LEAST_ROWS
    tried = (chances >= least) & (chances * crowd[:, None] >= LEAST_TRIES) & ~sparse[:, None]
    return Cases(steps, chances, tried, sparse, unsteered(steps, chances))
