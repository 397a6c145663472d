"""Public logs, against the effects that their authors published."""

import os
from pathlib import Path

import polars as pl
import pytest

import knockon as ko
from benchmarks import real_logs as real

FOLDER = Path(os.environ.get("KNOCKON_DATA", "."), "logs")
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="KNOCKON_DATA holds no logs")


def test_hillstrom():
    path = FOLDER / "hillstrom_email.csv.gz"
    assert ko.learn(path, **real.HILLSTROM).verdict == "proven"
    always = ko.evaluate("always mens_email", path, **real.HILLSTROM)
    assert always.current.estimate + always.gain.estimate == pytest.approx(0.1828, abs=0.002)


def test_drink_less():
    assert ko.learn(FOLDER / "drinkless.csv", **real.DRINK_LESS).verdict == "proven"


def test_heart_steps_sends_nothing_to_the_unavailable():
    log = pl.read_csv(FOLDER / "heartsteps.csv")
    policies = [ko.learn(log, **real.HEART_STEPS, seed=seed).policy for seed in range(4)]
    assert any(policy.deciding for policy in policies)
    assert [real.unavailable_advice(policy, log) for policy in policies] == [0] * 4


def test_the_bus_policy_costs_no_more_than_practice():
    assert real.bus_cost(ko.learn(real.bus_log(FOLDER), **real.BUS).policy) <= real.bus_cost()


def test_never_replacing_an_engine_is_not_trusted_in_the_long_run():
    log = real.bus_log(FOLDER)
    near = ko.evaluate("always keep", log, **real.BUS | {"discount": 0.95})
    assert near.gain.low > 0
    assert any("change sign" in check.finding for check in near.evidence.checks)
    assert ko.evaluate("always keep", log, **real.BUS).verdict == "unproven"
