"""Features for linear models. Each is a product of up to four functions of one column's bin.

A smooth basis multiplies low-order curves of the columns that matter most; a tree basis multiplies
the tests on the way to a node. Feature 0 is always the constant.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knockon.arrays import Floats, Ints
from knockon.data.encoding import Scale
from knockon.kernels import kernel
from knockon.learners.trees import Box

MOST_FACTORS = 4
MOST_DEGREE = 6
BLOCK = 32
OWN_LEVELS = 12  # levels of a category that get a feature of their own


@dataclass(frozen=True, eq=False)
class Factor:
    column: int
    values: Floats  # for each bin
    degree: int  # 0 for a tree's test


Term = tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class Basis:
    terms: tuple[Term, ...]

    def __len__(self) -> int:
        return len(self.terms)

    def __add__(self, other: "Basis") -> "Basis":
        return Basis(self.terms + other.terms[1:])

    def linear(self) -> "Basis":
        """The constant and each column's straight line."""
        return Basis(tuple(t for t in self.terms if not t or [f.degree for f in t] == [1]))

    def simplest(self, size: int) -> "Basis":
        """The features with the fewest bends."""
        terms = sorted(self.terms, key=lambda term: sum(factor.degree or 1.1 for factor in term))
        return Basis(tuple(terms[:size]))

    def leading(self, size: int) -> "Basis":
        """The features that were found first, smooth ones and trees' in proportion."""
        stepped = [term for term in self.terms if term and not term[0].degree]
        smooth = [term for term in self.terms if not term or term[0].degree]
        steps = min(len(stepped), round(size * len(stepped) / len(self)), size - 1)
        return Basis((*smooth[: size - steps], *stepped[:steps]))

    def features(self, codes: Ints, dtype: type = np.float32) -> Floats:
        factors = list(dict.fromkeys(factor for term in self.terms for factor in term))
        place = {factor: index for index, factor in enumerate(factors)}
        recipe = np.full((len(self), MOST_FACTORS), len(factors), dtype=np.uint32)
        for row, term in zip(recipe, self.terms, strict=True):
            row[: len(term)] = [place[factor] for factor in term]
        out: Floats = np.empty((len(codes), len(self)), dtype=dtype)
        _multiply(
            np.ascontiguousarray(codes),
            np.array([factor.column for factor in factors], dtype=np.uint32),
            np.cumsum([0] + [len(factor.values) for factor in factors]).astype(np.uint32),
            np.concatenate([np.empty(0)] + [factor.values for factor in factors]),
            recipe,
            out,
        )
        return out

    def traits(self) -> Floats:
        """What features have in common, as columns: a prior's variance is log-linear in these."""
        places: dict[object, int] = {}
        entries = []
        for row, term in enumerate(self.terms):
            columns = tuple(factor.column for factor in term)
            bend = sum(factor.degree - 1 for factor in term if factor.degree)
            stepped = any(factor.degree == 0 for factor in term)
            traits: dict[object, float] = {"any": 3, "order": len(term), "bend": bend}
            traits |= {("has", column): 1.5 for column in columns}
            traits |= {("group", columns, stepped): 1, ("own", row): 1.5 if stepped else 0}
            traits |= {"constant": 3 * (not term), "stepped": 3 * stepped}
            entries += [
                (row, places.setdefault(name, len(places)), value)
                for name, value in traits.items()
                if value
            ]
        matrix = np.zeros((len(self), len(places)))
        for row, place, value in entries:
            matrix[row, place] = value
        return matrix


def box_basis(boxes: Sequence[Box]) -> Basis:
    terms = [tuple(Factor(c, bins.astype(float), 0) for c, bins in box.items()) for box in boxes]
    return Basis(((), *terms))


def smooth_basis(
    codes: Ints, scales: Sequence[Scale], targets: Floats, arm: Ints, size: int
) -> Basis:
    """At most `size` features, spent on the columns that bear on `targets` under any `arm`."""
    curves = [_curves(c, scale, codes[:, c], targets) for c, scale in enumerate(scales)]
    relevance = _relevance(codes, curves, targets, arm)

    def cost(factor: Factor) -> float:
        crowd = sum(other.degree == factor.degree for other in curves[factor.column])
        return float(0.6 * factor.degree + 0.2 * np.log(crowd) - np.log(relevance[factor.column]))

    factors = sorted((factor for column in curves for factor in column), key=cost)
    costs = [cost(factor) for factor in factors]
    # Every column's straight line comes first: even a weak one may confound the actions.
    lines = [(i,) for i, factor in enumerate(factors) if factor.degree == 1]
    chosen = dict.fromkeys([(), *lines[: max(size * 2 // 3, 1)]])
    queue: list[tuple[float, tuple[int, ...]]] = [(costs[0], (0,))] if factors else []
    while queue and len(chosen) < size:
        price, term = heapq.heappop(queue)
        valid = len({factors[i].column for i in term}) == len(term)
        if valid:
            chosen[term] = None
        if (following := term[-1] + 1) < len(factors):
            swapped = price - costs[term[-1]] + costs[following]
            heapq.heappush(queue, (swapped, (*term[:-1], following)))
            if valid and len(term) < MOST_FACTORS:
                heapq.heappush(queue, (price + costs[following], (*term, following)))
    terms = (sorted((factors[i] for i in term), key=lambda f: f.column) for term in chosen)
    return Basis(tuple(map(tuple, terms)))


def _curves(column: int, scale: Scale, codes: Ints, targets: Floats) -> list[Factor]:
    """Functions of one column, each with mean 0 and variance 1 over the rows."""
    counts = np.bincount(codes, minlength=scale.size)
    share = counts / len(codes)
    shapes = _waves(scale, counts) if scale.ordered else _level_shapes(counts, codes, targets)
    factors: list[Factor] = []
    for degree, shape in shapes:
        values = shape - share @ shape
        if scale.ordered:
            for earlier in factors:
                values = values - (share @ (values * earlier.values)) * earlier.values
        spread = float(np.sqrt(share @ values**2))
        if spread > 0.02:
            factors.append(Factor(column, values / spread, degree))
    return factors


def _waves(scale: Scale, counts: Ints) -> list[tuple[int, Floats]]:
    """A straight line, then cosines: unlike powers, they stay tame at the ends."""
    shapes: list[tuple[int, Floats]] = []
    if counts[-1]:
        shapes.append((1, np.arange(scale.size) == scale.size - 1.0))
    known = counts[:-1]
    if np.count_nonzero(known) < 2:
        return shapes
    rank = (np.cumsum(known) - known / 2) / known.sum()
    # A few wild values must not squeeze all the others into one corner.
    low, high = np.interp([0.001, 0.999], rank, scale.centres)
    line = np.clip((scale.centres - low) / ((high - low) or 1.0), 0, 1)
    place = (line + (rank - rank[0]) / (rank[-1] - rank[0])) / 2
    for degree in range(1, min(MOST_DEGREE, int(np.count_nonzero(known)) - 1) + 1):
        wave = line if degree == 1 else np.cos(np.pi * degree * place)
        shapes.append((degree, np.r_[wave, known @ wave / known.sum()]))
    if np.sqrt(known @ (line - place) ** 2 / known.sum()) > 0.15:  # skewed: ranks help too
        shapes.insert(-1 if len(shapes) > 2 else len(shapes), (2, np.r_[place, 0.5]))
    return shapes


def _level_shapes(counts: Ints, codes: Ints, targets: Floats) -> list[tuple[int, Floats]]:
    common = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    own = common[:1] if len(common) == 2 else common[:OWN_LEVELS]
    shapes = [(1, (np.arange(len(counts)) == level).astype(float)) for level in own]
    if len(common) > OWN_LEVELS:  # the rest are told apart by how they fare
        for target in targets.T:
            sums = np.bincount(codes, target - target.mean(), len(counts))
            shapes.append((1, sums / (counts + 30) / (target.std() or 1.0)))
    return shapes


def _relevance(codes: Ints, curves: list[list[Factor]], targets: Floats, arm: Ints) -> Floats:
    """How much each column explains beyond noise, in its own right or of the arms' differences."""
    factors = [factor for column in curves for factor in column if factor.degree <= 3]
    if not factors:
        return np.ones(len(curves))
    rows = slice(None, None, 1 + len(codes) * len(factors) // 4_000_000)
    x = Basis(tuple((factor,) for factor in factors)).features(codes[rows], np.float64)
    y, arm = targets[rows] - targets[rows].mean(axis=0), arm[rows]
    owner = np.array([factor.column for factor in factors])
    fitted = np.linalg.solve(x.T @ x + (0.02 * len(x) + 5) * np.eye(len(factors)), x.T @ y)
    left = y - x @ fitted
    main, contrast = fitted**2 - left.var(axis=0) / len(x), np.zeros_like(fitted)
    for each in np.unique(arm):
        part = left[arm == each] - left[arm == each].mean(axis=0)
        slope = x[arm == each].T @ part / len(part)
        contrast += (slope**2 - 1.5 * left.var(axis=0) / len(part)) * len(part) / len(x)
    # Differences between arms are what decisions turn on, so they count for more.
    explained = np.zeros((len(curves), y.shape[1]))
    np.add.at(explained, owner, main + 4 * contrast)
    explained = np.maximum(explained, 0) / (y.var(axis=0) + 1e-300)
    strength = (explained / (explained.max(axis=0) + 10 / len(x))).max(axis=1)
    # If no column stands out alone, they may matter together, so none is held back.
    strength += np.clip(1 - 1.5 * strength.max(), 0, 1)
    return np.asarray(np.maximum(strength, 1e-3) ** 0.25)


@kernel
def _multiply(
    codes: Ints, columns: Ints, offsets: Ints, values: Floats, recipe: Ints, out: Floats
) -> None:
    # A block of rows at a time, so that the products run along contiguous memory.
    held = np.ones((len(columns) + 1, BLOCK), out.dtype)
    products = np.empty((len(recipe), BLOCK), out.dtype)
    for start in range(0, len(codes), BLOCK):
        block, target = codes[start : start + BLOCK], out[start : start + BLOCK]
        for factor in range(len(columns)):
            for row in range(len(block)):
                held[factor, row] = values[offsets[factor] + block[row, columns[factor]]]
        for term in range(len(recipe)):
            a, b, c, d = recipe[term, 0], recipe[term, 1], recipe[term, 2], recipe[term, 3]
            for row in range(BLOCK):
                products[term, row] = held[a, row] * held[b, row] * held[c, row] * held[d, row]
        for row in range(len(block)):
            for term in range(len(recipe)):
                target[row, term] = products[term, row]
