import re

import pytest

from knockon.reports.axes import Axis
from knockon.reports.charts import Line, line_chart, spread


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([88_000], "0 20k 40k 60k 80k"),
        ([-0.3, 0.6], "-0.2 0 0.2 0.4 0.6"),
        ([1.5e12], "0 0.5T 1T 1.5T"),
        ([-1.5e-7], "-1.5e-7 -1e-7 -5e-8 0"),
        ([0], "-1 -0.5 0 0.5 1"),
    ],
)
def test_ticks_are_round_and_short(values, labels):
    assert [label for _, label in Axis.through_zero(values).ticks()] == labels.split()


def test_periods_tick_at_whole_numbers():
    assert Axis.through_zero([2], whole=True).ticks() == [(0, "0"), (50, "1"), (100, "2")]


def test_labels_part_only_when_they_collide():
    assert spread([80, 20, 50], 16) == [80, 20, 50]
    assert spread([51, 50, 52], 16) == [66, 50, 82]
    assert spread([100, 100, 100], 16) == [64, 80, 96]


def test_a_long_curve_is_thinned_but_keeps_its_ends():
    xs = range(50_001)
    chart = line_chart(xs, [Line("<b>", list(xs), "main")], title="", x_title="")
    points = re.search(r'points="([^"]*)"', chart)[1].split()
    assert len(points) <= 241
    assert (points[0], points[-1]) == ("0,96.30", "100,3.70")  # a margin of 4 in 108
    assert "&lt;b&gt;" in chart
