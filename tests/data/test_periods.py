"""Calendars, missing periods, and who has left by the end of a log."""

import numpy as np
import pandas as pd
import pytest

from knockon.data.endings import check_cut_off
from knockon.data.reading import read_log
from knockon.data.roles import Roles
from knockon.errors import KnockonError


def read(*histories, context=(), idle=None):
    rows = [(who, time) for who, times in enumerate(histories) for time in times]
    frame = pd.DataFrame(rows, columns=["who", "time"])
    frame = frame.assign(action=frame.index % 2, reward=1)
    return read_log(frame, Roles("action", "reward", context, "who", "time", "dropout", idle=idle))


def dates(step, start="2023-01-01", count=30, **options):
    return pd.date_range(start, periods=count, freq=step, **options)


EVEN = {
    "tens": np.arange(30) * 10,
    "tenths": np.arange(30) * 0.1,
    "years": np.arange(1990, 2020),
    "month starts": dates("MS"),
    "month ends": dates("ME"),
    "last working days": dates("BME"),
    "the 30th": [pd.Timestamp("2023-01-30") + pd.DateOffset(months=n) for n in range(30)],
    "quarters": dates("QE"),
    "year ends": dates("YE"),
    "weeks": dates("W"),
    "four weeks": dates("28D"),
    "working days": dates("B"),
    "days over a clock change": dates("D", "2023-03-10 01:30", tz="Europe/Paris"),
    "hours over a clock change": dates("h", "2023-10-28 12:00", tz="Europe/Paris").astype(str),
    "202301": dates("MS").strftime("%Y%m").astype(int),
    "20230131": dates("D", "2023-01-20").strftime("%Y%m%d").astype(int),
    "202352": dates("W", "2023-10-01").strftime("%G%V").astype(int),
    "20234": [10 * (2020 + n // 4) + n % 4 + 1 for n in range(30)],
    "2023-W05": dates("W").strftime("%G-W%V"),
    "2023Q1": pd.period_range("2023", periods=30, freq="Q").astype(str),
    "Mar 2023": dates("MS").strftime("%b %Y"),
    "day first": dates("MS").strftime("%d/%m/%Y"),
    "month first": dates("MS").strftime("%m/%d/%Y"),
}


@pytest.mark.parametrize("name", EVEN)
def test_even_steps(name):
    times = list(EVEN[name])
    log = read(times, times[5:9] + times[10:20])
    assert log.period.tolist() == [*range(30), *range(5, 9), *range(10, 20)]
    assert np.flatnonzero(~log.follows).tolist() == [29, 33, 43]
    assert np.flatnonzero(log.ended).tolist() == [43]


@pytest.mark.parametrize("name", [name for name in EVEN if "first" not in name])
def test_idle_fills_on_the_same_calendar(name):
    times = list(EVEN[name])
    kept = [times[n] for n in (0, 2, 3, 6, 9, 14, 16, 22, 25, 29)]
    log = read(kept, idle="none")
    assert log.step.tolist() == list(range(30))
    assert read_log(log.rows, log.roles).step.tolist() == list(range(30))


def test_each_entity_on_its_own_weekday():
    # The log stops on a Wednesday, before the Friday customer's next row is due.
    monday, wednesday = dates("7D", "2024-01-01", 5), dates("7D", "2024-01-03", 5)
    friday = dates("7D", "2024-01-05", 4)
    log = read(monday, wednesday, friday, monday[:4])
    assert log.follows.sum() == 14
    assert log.entity[log.ended].tolist() == [3]


def test_each_entity_on_its_own_day_of_the_month():
    fifth, twentieth = (dates("MS", count=6) + pd.Timedelta(days=n) for n in (4, 19))
    log = read(fifth, twentieth[:5], fifth[:5])
    assert log.entity[log.ended].tolist() == [2]


def test_spacing_settles_the_order_of_day_and_month():
    assert read(EVEN["month first"]).formats.date_order == "mdy"
    one_year = EVEN["day first"][:12]  # twelve months, or twelve days: the steps are the same
    assert read(one_year).step.tolist() == list(range(12))
    with pytest.raises(KnockonError, match="`date_order`"):
        read(one_year, context=("time",))


def histories(seed, harm):
    """Staggered histories of random length, under a practice that drifts with time and age."""
    random = np.random.default_rng(seed)
    step = np.tile(np.arange(12), (400, 1))
    period = step + random.integers(0, 6, (400, 1))
    action = random.random(step.shape) < 0.02 + 0.03 * (period + step)
    stops = random.random(step.shape) < 0.02 * (1 + step) + harm * action
    stops[:, -1] = True
    seen = np.cumsum(stops, axis=1) - stops == 0
    return stops[seen], period[seen], step[seen], action[seen].astype(int), ("none", "call")


def test_stopping_by_chance_passes_as_cut_off():
    for seed in range(100):
        check_cut_off(*histories(seed, harm=0))


def test_stopping_after_an_action_is_not_cut_off():
    with pytest.raises(KnockonError, match=r'after "call".*"dropout"'):
        check_cut_off(*histories(0, harm=0.15))
