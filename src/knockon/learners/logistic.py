"""Multinomial logistic regression."""

import numpy as np
from scipy.optimize import minimize

from knockon.arrays import Flags, Floats, Ints


def class_chances(features: Floats, weights: Floats, possible: Flags) -> Floats:
    """Each class's probability at each row, zero where it is not `possible`."""
    # Classes run along the first axis, where NumPy reduces quickly.
    scores = np.where(possible.T, weights.T.astype(features.dtype) @ features.T, -np.inf)
    scores = np.exp(np.maximum(scores - scores.max(axis=0), -60)) * possible.T
    return np.asarray((scores / scores.sum(axis=0)).T)


def fit_logistic(
    features: Floats, label: Ints, possible: Flags, penalty: Floats, start: Floats
) -> Floats:
    """Weights, (features, classes), that maximise the likelihood less a squared `penalty`."""
    rows = np.arange(len(label))
    # In whitened coordinates, L-BFGS needs a few dozen steps instead of hundreds.
    curvature = (features.T @ features).astype(float) / (2 * start.shape[1]) + np.diag(penalty)
    root = np.linalg.cholesky(curvature + 1e-5 * np.diag(np.diag(curvature))).T
    unwhiten = np.linalg.inv(root)

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = unwhiten @ flat.reshape(start.shape)
        chances = class_chances(features, weights, possible)
        misfit = -np.log(chances[rows, label]).sum(dtype=float)
        chances[rows, label] -= 1
        pull = penalty[:, None] * weights
        slope = unwhiten.T @ (features.T @ chances + pull)
        return float(misfit + np.vdot(weights, pull) / 2), slope.ravel()

    options = {"maxiter": 60, "ftol": 2e-5, "gtol": 0.02}
    best = minimize(loss, (root @ start).ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(unwhiten @ best.x.reshape(start.shape))
