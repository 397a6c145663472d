import random
import shlex
from pathlib import Path

import polars as pl
import pytest

import knockon as ko
from knockon.cli.main import main
from tests.store.samples import RESULT

CASES = "name,engagement,segment,tenure\nAnn,0.250,plus,05\nBo,0.7,basic,8\nCy,0.1,gold,2\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside a policy, cases and a log. Gives status, output and errors."""
    monkeypatch.chdir(tmp_path)
    ko.save(RESULT, "offers.knockon")
    Path("cases.csv").write_text(CASES)
    # A call earns 2 if age is above 40, and loses 2 otherwise.
    draw, rows = random.Random(0), []
    for index in range(2_000):
        age, offer = draw.randint(21, 60), draw.choice(["call", "none"])
        profit = (offer == "call") * (2 if age > 40 else -2) + round(draw.gauss(5, 1), 2)
        rows.append((index // 10, index % 10, age, offer, profit))
    names = ["who", "month", "age", "offer", "net profit"]
    pl.DataFrame(rows, names, orient="row").write_csv("log.csv")

    def command(line):
        return main(shlex.split(line)), *capsys.readouterr()

    return command


@pytest.fixture
def learned(monkeypatch):
    """The keywords of each call of `learn`, which is replaced by a fixed result."""
    calls = []
    monkeypatch.setattr("knockon.agent.learning.learn", lambda _, **kw: calls.append(kw) or RESULT)
    return calls
