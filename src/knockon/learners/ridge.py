"""Bayesian regression with a curve for each arm, drawn toward a curve that all arms share.

    y = x . (shared + own[arm]) + noise

Each coefficient has a normal prior whose log variance is linear in its feature's traits. MacKay's
fixed point (1992) tunes that line to the evidence, so there is nothing to set by hand. Everything
works from sums of products: a new target costs no new pass over the rows.
"""

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve, lapack
from scipy.special import exprel

from knockon.arrays import Flags, Floats, Ints
from knockon.learners.basis import Basis


class ArmRidge:
    """Holds the arms' Gram matrices, (arms, p, p), and a prior. Feature 0 is the constant."""

    def __init__(self, grams: Floats, traits: Floats) -> None:
        self.grams, self.noise = grams, 0.0
        arms = len(grams)
        self._traits = (
            traits,
            np.hstack([np.tile(traits, (arms, 1)), np.repeat(1.5 * np.eye(arms), len(traits), 0)]),
        )
        self._lines: list[Floats] = [np.zeros(part.shape[1]) for part in self._traits]
        # Tuning raises a variance quickly and lowers it slowly, so the arms' own parts start low.
        self._starts = (-5.0, float(np.log(0.1 * arms / grams[:, 0, 0].sum())))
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
            variance = np.einsum("app->ap", self._covariance) + np.einsum(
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
                    self._starts[part],
                    self._lines[part],
                    size.ravel() ** 2 / self.noise,
                    np.maximum(share.ravel(), 0),
                )
            self._factorise()

    def loosen(self, products: Floats, slack: float, spread: float, free: Flags) -> None:
        """Widen the prior, for honest errors rather than the best forecast.

        Variances are multiplied by `slack`. An own part may be `spread` times the shared part, as
        effects often scale with the level; and `free` own parts are hardly held at all.
        """
        floor = (spread * self._parts(products)[0]) ** 2 / (self.noise or 1.0)
        self._factorise(slack, np.where(free, 1.0, floor).ravel())

    def covariance(self) -> Floats:
        """The matrix of `solve`, which is the arms' joint covariance in units of the noise."""
        carry = self._carry.reshape(-1, self._carry.shape[2])
        return np.asarray(block_diag(*self._covariance) + carry @ self._shared_covariance @ carry.T)

    def shrinkage_doubt(self, contrast: Floats) -> float:
        """The variance, under the prior, of the bias that it gives a sum of coefficients."""
        shared, own = self._parts(contrast)
        return self.noise * float(
            shared**2 @ self._shared_precision + np.vdot(own**2, self._own_precision)
        )

    def _factorise(self, slack: float = 1.0, floor: Floats | float = 0.0) -> None:
        shared, own = (
            np.exp(-_log_variance(*prior)) / slack
            for prior in zip(self._traits, self._starts, self._lines, strict=True)
        )
        shared[0] = 1e-9
        own = 1 / np.maximum(1 / own, floor)
        self._shared_precision, self._own_precision = shared, own.reshape(len(self.grams), -1)
        self._covariance = np.stack(
            [invert(g + np.diag(p)) for g, p in zip(self.grams, self._own_precision, strict=True)]
        )
        self._carry = self._covariance * self._own_precision[:, None, :]
        # The arms' own parts are eliminated, which leaves one small system for the shared part.
        pooled = (self.grams @ self._carry).sum(axis=0)
        self._shared_covariance = invert((pooled + pooled.T) / 2 + np.diag(shared))

    def _parts(self, products: Floats) -> tuple[Floats, Floats]:
        shared = self._shared_covariance @ (products[:, None, :] @ self._carry).sum(axis=0)[0]
        own = self._covariance @ (products - self.grams @ shared)[:, :, None]
        return shared, own[:, :, 0]


class ArmFit:
    """The regression of one target on a basis, with noisy rows given less weight."""

    def __init__(
        self, basis: Basis, codes: Ints, arm: Ints, arms: int, weight: Floats, target: Floats
    ) -> None:
        used = np.flatnonzero(weight)
        rough = basis.simplest(16).features(codes)
        weight = weight * precisions(rough, target, used[:: 1 + len(used) // 10_000])
        weight = weight / weight[used].mean()
        self._mean = float(np.average(target, weights=weight))
        root = np.sqrt(weight).astype(np.float32)
        centred = (target - self._mean) * root
        grams, products = np.zeros((arms, len(basis), len(basis))), np.zeros((arms, len(basis)))
        for each in range(arms):
            taken = used[arm[used] == each]
            for rows in np.array_split(taken, 1 + len(taken) // 4096):
                features = basis.features(codes[rows]) * root[rows, None]
                grams[each] += features.T @ features
                products[each] += centred[rows].astype(np.float32) @ features
        self.weight, self.target, self.products = weight, target, products
        self.ridge = ArmRidge(grams, basis.traits())
        self.ridge.tune(products, float(centred @ centred))

    def predict(self, features: Floats) -> Floats:
        """Arms by rows."""
        weights = self.ridge.solve(self.products).T.astype(np.float32)
        return np.ascontiguousarray((features @ weights).T.astype(float) + self._mean)


def invert(matrix: Floats) -> Floats:
    """The inverse of a symmetric positive definite matrix."""
    root, failed = lapack.dpotrf(matrix, lower=True)
    if failed:  # rounding has made it a little indefinite
        values, vectors = np.linalg.eigh(matrix)
        return np.asarray(vectors / np.maximum(values, 1e-7 * values[-1]) @ vectors.T)
    lower = lapack.dpotri(root, lower=True)[0]
    return np.asarray(lower + np.tril(lower, -1).T)


def _log_variance(traits: Floats, start: float, line: Floats) -> Floats:
    """In units of the noise. The cap keeps rounding out of directions that no row informs."""
    return np.asarray(np.clip(start + traits @ line, -25, 0))


def _fit_line(traits: Floats, start: float, line: Floats, size: Floats, share: Floats) -> Floats:
    """Newton steps on sum(share * log(v) + size / v) + |line|^2, which is convex."""
    for _ in range(3):
        surprise = size * np.exp(-_log_variance(traits, start, line))
        slope = traits.T @ (share - surprise) + 2 * line
        # The logarithmic mean of the two curvatures lands a lone coefficient on its optimum.
        gap = np.log((surprise + 1e-3 * share + 1e-12) / (share + 1e-12))
        bend = np.maximum(share * exprel(gap), 0.7 * share)
        curve = (traits.T * bend) @ traits + 2 * np.eye(len(line))
        line = line - cho_solve(cho_factor(curve, check_finite=False), slope, check_finite=False)
    return line


def precisions(features: Floats, target: Floats, sample: Ints) -> Floats:
    """A weight for each row, near 1, that falls with the noise in `target` at such rows.

    Without these, a noisy corner of the data passes for evidence of a pattern.
    """
    x, y = features[sample].astype(float), target[sample]
    inverse = invert(x.T @ x + np.diag(np.r_[1e-9, np.full(x.shape[1] - 1, 100.0)]))
    squares = (y - x @ (inverse @ (y @ x))) ** 2
    if not squares.any():
        return np.ones(len(target))
    squares, line = squares / squares.mean(), np.zeros(x.shape[1])
    for _ in range(6):  # scoring steps of a gamma regression with a log link
        excess = np.minimum(squares * np.exp(-np.clip(x @ line, -2, 2)), 40) - 1
        line += 0.7 * inverse @ (excess @ x - 100 * line)
    return np.asarray(np.exp(-np.clip(features @ line, -1.5, 2)))
