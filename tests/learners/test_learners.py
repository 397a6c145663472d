import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

from knockon.data.columns import Column
from knockon.data.encoding import encode
from knockon.learners.basis import box_basis, smooth_basis
from knockon.learners.logistic import class_chances, fit_logistic
from knockon.learners.ridge import ArmFit, ArmRidge
from knockon.learners.trees import boosted_boxes, grow, inside


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x, z, kind = rng.random(3000), rng.random(3000), rng.integers(5, size=3000)
    x[:300] = np.nan
    encoded = [
        encode(Column("x", "number"), pl.Series(x)),
        encode(Column("z", "number"), pl.Series(z)),
        encode(Column("kind", "category", tuple(range(5))), pl.Series(kind)),
    ]
    return x, z, kind, np.column_stack([c for _, c in encoded]), [s for s, _ in encoded]


def test_a_tree_finds_a_planted_box_with_gaps_and_grouped_levels(table):
    x, _, kind, codes, scales = table
    planted = ~(x > 0.5) & np.isin(kind, (0, 3))
    tree = grow(
        codes, scales, planted[:, None] * 1.0, np.ones(3000), leaves=9, least_rows=1, least_gain=1
    )
    assert len(tree.leaves) == 3
    assert any(np.array_equal(inside(leaf.box, codes), planted) for leaf in tree.leaves)
    for leaf in tree.leaves:
        assert np.array_equal(np.flatnonzero(inside(leaf.box, codes)), leaf.rows)


def test_boosting_finds_nothing_in_noise(table):
    noise = np.random.default_rng(1).normal(size=(3000, 1))
    assert boosted_boxes(table[3], table[4], noise, 20)[0] == []


def test_features_are_the_products_of_their_factors(table):
    _, z, _, codes, scales = table
    basis = smooth_basis(codes, scales, z[:, None], np.zeros(3000, int), 40)
    basis += box_basis([{1: np.arange(scales[1].size) < 50}])
    slow = [
        np.prod([f.values[codes[:, f.column]] for f in term] + [np.ones(3000)], axis=0)
        for term in basis.terms
    ]
    assert basis.features(codes, np.float64) == pytest.approx(np.column_stack(slow))


def test_eliminating_the_arms_solves_the_joint_system():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(3, 50, 4))
    x[:, :, 0] = 1
    grams, products = x.transpose(0, 2, 1) @ x, rng.normal(size=(3, 4))
    ridge = ArmRidge(grams, np.ones((4, 1)))
    prior = np.kron(np.ones((3, 3)), np.diag(1 / ridge._shared_precision))
    prior += np.diag(1 / ridge._own_precision.ravel())
    joint = np.einsum("ab,apq->apbq", np.eye(3), grams).reshape(12, 12)
    expected = np.linalg.solve(prior @ joint + np.eye(12), prior)
    assert ridge.covariance() == pytest.approx(expected, abs=1e-6)
    assert ridge.solve(products).ravel() == pytest.approx(expected @ products.ravel(), abs=1e-5)


@pytest.mark.parametrize("effect", [0, 2])
def test_arms_differ_only_as_much_as_the_evidence_says(table, effect):
    _, z, _, codes, scales = table
    rng = np.random.default_rng(3)
    arm = rng.integers(2, size=3000)
    y = np.sin(5 * z) + effect * arm * z + rng.normal(size=3000)
    basis = smooth_basis(codes, scales, y[:, None], arm, 60)
    fitted = ArmFit(basis, codes, arm, 2, np.ones(3000), y).predict(basis.features(codes))
    # Sixty unshrunk features would leave an error of about 0.28.
    assert np.sqrt(np.mean((fitted[1] - fitted[0] - effect * z) ** 2)) < 0.14


def test_logistic_regression_recovers_the_chances_of_the_open_classes():
    rng = np.random.default_rng(4)
    x = np.c_[np.ones(20_000), rng.normal(size=20_000)]
    possible = np.c_[np.ones((20_000, 2), bool), rng.random(20_000) < 0.5]
    true = softmax(np.where(possible, x @ [[0, 1, -1], [0, 2, 1]], -np.inf), axis=1)
    label = (true.cumsum(axis=1) < rng.random((20_000, 1))).sum(axis=1)
    weights = fit_logistic(x, label, possible, np.full(2, 0.1), np.zeros((2, 3)))
    assert np.abs(class_chances(x, weights, possible) - true).max() < 0.03
