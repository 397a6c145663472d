import json
import shlex
from pathlib import Path

import pytest

import knockon as ko
from knockon.cli.options import learn_arguments

ROLES = "log.csv --action offer --reward 'net profit' --propensity uniform"


@pytest.mark.parametrize(
    "given",
    [
        {"context": [], "bands": 4, "allowed": "open", "minimize": True, "max_rules": 3},
        {"context": ["spend, net", "x*"], "bands": (-1.5, 10.0), "idle": "-", "discount": 0.9},
        {"context": ["a"], "bands": (10,), "allowed": {"walk": "free", "a=b": "free"}},
    ],
)
def test_flags_and_keywords_agree(run, learned, given):
    given |= {"action": "offer", "reward": "net profit"}
    assert run(shlex.join(["learn", *learn_arguments("log.csv", given, None, None)]))[0] == 0
    assert learned == [given]


def test_learn_then_evaluate(run):
    status, out, err = run(f"learn {ROLES} --context age -o a.knockon --report a.html --json")
    answer = json.loads(out)
    assert (status, answer["verdict"]) == (0, "proven")
    assert answer["gain"] == vars(ko.load("a.knockon").gain)
    assert answer["gain"]["estimate"] == pytest.approx(1, abs=0.3)
    assert "age" in answer["rules"][0]
    assert "holds the log's rows" in err
    assert Path("a.html").exists()
    assert json.loads(run("evaluate a.knockon log.csv --json")[1])["value"] > 5.6


@pytest.mark.parametrize(("flag", "gain"), [("", 1), ("--minimize", -1)])
def test_typed_rules_from_a_file(run, flag, gain):
    Path("mine.txt").write_text("if age > 40 then call\r\notherwise none\r\n", encoding="utf-16")
    answer = json.loads(run(f"evaluate --rules mine.txt {ROLES} {flag} --json")[1])
    assert answer["gain"]["estimate"] == pytest.approx(gain, abs=0.2)
    assert answer["value"] == pytest.approx(6, abs=0.2)
