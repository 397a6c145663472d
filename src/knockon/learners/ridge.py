"""Bayesian regression with a curve for each arm, drawn toward a curve that all arms share.

    y = x . (shared + own[arm]) + noise

Each coefficient has a normal prior whose log variance is linear in its feature's traits. MacKay's
fixed point (1992) tunes that line to the evidence, so there is nothing to set by hand. Everything
works from sums of products: a new target costs no new pass over the rows.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from knockon.arrays import Floats


class ArmRidge:
    """Holds the arms' Gram matrices, (arms, p, p), and a prior. Feature 0 is the constant."""

    def __init__(self, grams: Floats, traits: Floats) -> None:
        self.grams, self.noise = grams, 0.0
        arms = len(grams)
        self._traits = (
            traits,
            np.hstack([np.tile(traits, (arms, 1)), np.repeat(1.5 * np.eye(arms), len(traits), 0)]),
        )
        self._lines = [np.zeros(part.shape[1]) for part in self._traits]
        self._factorise()

    def solve(self, products: Floats) -> Floats:
        """Each arm's coefficients, (arms, p), from its sums of feature times target."""
        shared, own = self._parts(products)
        return shared + own

    def tune(self, products: Floats, squares: float, rounds: int = 5) -> None:
        """Fit the prior to a target, given also its sum of squares."""
        rows = self.grams[:, 0, 0].sum()
        spread = max(squares / rows - (products[:, 0].sum() / rows) ** 2, 1e-12 * squares / rows)
        if spread <= 0:
            return
        for _ in range(rounds):
            shared, own = self._parts(products)
            both = shared + own
            fitted = np.einsum("ap,apq,aq->", both, self.grams, both)
            # The share of each coefficient that the data, not the prior, decide.
            pulled = np.eye(len(shared)) - self._carry
            variance = np.einsum("app->ap", self.covariance) + np.einsum(
                "apq,apq->ap", pulled @ self._shared_covariance, pulled
            )
            own_share = 1 - self._own_precision * variance
            shared_share = 1 - self._shared_precision * np.diag(self._shared_covariance)
            free = max(rows - own_share.sum() - shared_share.sum(), 0.1 * rows)
            # The floor allows for rounding in the sums, and for the limits of any basis.
            self.noise = max((squares - 2 * np.vdot(both, products) + fitted) / free, 1e-3 * spread)
            shared[0] = shared_share[0] = 0
            for part, (size, share) in enumerate(((shared, shared_share), (own, own_share))):
                self._lines[part] = _fit_line(
                    self._traits[part],
                    self._lines[part],
                    size.ravel() ** 2 / self.noise,
                    np.maximum(share.ravel(), 0),
                )
            self._factorise()

    def uncertainty(self, features: Floats) -> Floats:
        """The variance of each arm's own part at each row, (rows, arms)."""
        covariances = self.covariance.astype(features.dtype)
        parts = [np.einsum("np,np->n", features @ each, features) for each in covariances]
        return np.asarray(self.noise * np.maximum(np.column_stack(parts), 0))

    def _factorise(self) -> None:
        shared, own = (
            np.exp(-_log_variance(traits, line))
            for traits, line in zip(self._traits, self._lines, strict=True)
        )
        shared[0] = 1e-9
        self._shared_precision, self._own_precision = shared, own.reshape(len(self.grams), -1)
        self.covariance = np.stack(
            [invert(g + np.diag(p)) for g, p in zip(self.grams, self._own_precision, strict=True)]
        )
        self._carry = self.covariance * self._own_precision[:, None, :]
        # The arms' own parts are eliminated, which leaves one small system for the shared part.
        pooled = (self.grams @ self._carry).sum(axis=0)
        self._shared_covariance = invert((pooled + pooled.T) / 2 + np.diag(shared))

    def _parts(self, products: Floats) -> tuple[Floats, Floats]:
        shared = self._shared_covariance @ (products[:, None, :] @ self._carry).sum(axis=0)[0]
        own = self.covariance @ (products - self.grams @ shared)[:, :, None]
        return shared, own[:, :, 0]


def invert(matrix: Floats) -> Floats:
    """The inverse of a symmetric positive definite matrix."""
    root, failed = lapack.dpotrf(matrix, lower=True)
    if failed:  # rounding has made it a little indefinite
        values, vectors = np.linalg.eigh(matrix)
        return np.asarray(vectors / np.maximum(values, 1e-7 * values[-1]) @ vectors.T)
    lower = lapack.dpotri(root, lower=True)[0]
    return np.asarray(lower + np.tril(lower, -1).T)


def _log_variance(traits: Floats, line: Floats) -> Floats:
    """In units of the noise. Untuned, a coefficient needs about 150 rows to be half believed."""
    return np.asarray(np.clip(traits @ line - 5, -20, 4))


def _fit_line(traits: Floats, line: Floats, size: Floats, share: Floats) -> Floats:
    """Newton steps on sum(share * log(v) + size / v) + |line|^2, which is convex."""
    for _ in range(3):
        surprise = size * np.exp(-_log_variance(traits, line))
        slope = traits.T @ (share - surprise) + 2 * line
        # The larger of the two curvatures damps steps that would overshoot.
        curve = (traits.T * np.maximum(surprise, share)) @ traits + 2 * np.eye(len(line))
        line = line - cho_solve(cho_factor(curve, check_finite=False), slope, check_finite=False)
    return line
