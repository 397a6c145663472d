import itertools

import numpy as np
import polars as pl
import pytest

from knockon.data.columns import Column
from knockon.data.encoding import encode
from knockon.improve.phrasing import phrase
from knockon.improve.rule_lists import BoxFinder, BoxRule
from knockon.learners.trees import inside
from knockon.policies.policy import Policy


@pytest.mark.parametrize("seed", range(10))
def test_the_best_run_of_one_column_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    scale, codes = encode(Column("x", "integer"), pl.Series(rng.integers(9, size=80)))
    benefit = rng.normal(size=80)
    worth, box = BoxFinder(codes[:, None], [scale], 1e-9).best(benefit, {})
    runs = itertools.combinations_with_replacement(range(9), 2)
    best = max(benefit[(codes >= low) & (codes <= high)].sum() for low, high in runs)
    assert worth == pytest.approx(best) == benefit[inside(box, codes[:, None])].sum()


def test_a_corner_that_no_single_test_pays_for_is_found():
    x = np.random.default_rng(0).integers(10, size=(4000, 3))
    scales, codes = zip(*(encode(Column("x", "integer"), pl.Series(c)) for c in x.T), strict=True)
    corner = (x > 6).all(axis=1)
    _, box = BoxFinder(np.column_stack(codes), scales, 0.1).best(np.where(corner, 1.0, -1.0), {})
    assert np.array_equal(inside(box, np.column_stack(codes)), corner)


@pytest.mark.parametrize("kind", ["number", "integer", "category", "date", "datetime"])
def test_a_rule_in_words_covers_the_same_rows_as_its_box(kind):
    rng = np.random.default_rng(0)
    whole = pl.Series("x", rng.integers(7, size=300))
    values = {
        "number": whole * 0.37 + rng.random(300),
        "integer": (whole * 13).cast(pl.Float64),
        "category": whole.cast(pl.String),
        "date": (whole * 40 + 19_000).cast(pl.Date),
        "datetime": (whole * 5_000_000_000 + 17 * 10**14).cast(pl.Datetime("us")),
    }[kind].scatter(range(20), None)
    column = Column("x", kind, tuple("0123456") if kind == "category" else (), has_gaps=True)
    scale, codes = encode(column, values)
    for _ in range(30):
        low, high = np.sort(rng.integers(scale.size, size=2))
        bins = (np.arange(scale.size) >= low) & (np.arange(scale.size) < high)
        bins[-1] = rng.random() < 0.5 or not bins[codes].any()
        rule = phrase(BoxRule({0: bins}, 0), [scale], ("go",))
        matched = Policy((rule,), (column,), ("go",), guarded=False).match(values.to_frame())
        assert np.array_equal(matched.is_not_null().to_numpy(), bins[codes]), rule
