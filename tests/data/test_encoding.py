from datetime import date

import numpy as np
import polars as pl
import pytest

from knockon.data.columns import Column
from knockon.data.encoding import encode


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e12])
def test_bins_are_the_spans_between_edges_and_none_is_empty(unit):
    values = np.random.default_rng(0).lognormal(size=5000) * unit
    scale, codes = encode(Column("x", "number"), pl.Series(values))
    assert np.array_equal(codes, (values[:, None] > scale.edges).sum(axis=1))
    assert np.bincount(codes).min() > 0
    assert 100 < scale.size < 260
    assert not scale.exact


def test_few_values_get_a_bin_each_with_round_edges_and_gaps_go_last():
    scale, codes = encode(Column("x", "number"), pl.Series([0.4371, None, 0.6129, 12.5, 0.4371]))
    assert codes.tolist() == [0, 3, 1, 2, 0]
    assert scale.edges.tolist() == [0.5, 10]
    assert scale.exact


def test_dates_are_counted_in_days():
    scale, codes = encode(Column("d", "date"), pl.Series([date(1970, 1, 3), date(1970, 1, 2)]))
    assert (codes.tolist(), scale.edges.tolist()) == ([1, 0], [1])


def test_categories_follow_the_columns_levels():
    _, codes = encode(Column("c", "category", ("a", "b")), pl.Series(["b", None, "a"]))
    assert codes.tolist() == [1, 3, 0]
