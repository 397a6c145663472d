import json
from pathlib import Path

import polars as pl

from knockon.cli.spreadsheet import as_csv


def test_cases_come_back_as_given_with_decision_and_rule(run):
    status, out, err = run("decide offers.knockon cases.csv")
    assert status == 0
    assert out.splitlines() == [
        "name,engagement,segment,tenure,decision,rule",
        "Ann,0.250,plus,05,call,if engagement <= 0.4 and segment is plus or premium then call",
        "Bo,0.7,basic,8,email,if 3 < tenure <= 12 then email",
        "Cy,0.1,gold,2,,keep current practice: unseen category in segment",
    ]
    assert err == "1 case with an unseen category in segment: current practice is kept.\n"
    assert run("decide offers.knockon -o out.csv cases.csv")[:2] == (0, "")
    assert Path("out.csv").read_text() == out


def test_an_exported_policy_decides_alike_and_holds_no_rows(run):
    run("export offers.knockon -o shared.json")
    assert "private name" not in Path("shared.json").read_text()
    answer = json.loads(run("decide shared.json cases.csv --json")[1])
    assert [case["decision"] for case in answer["cases"]] == ["call", "email", None]
    assert answer["counts"] == {"unseen category": {"segment": 1}}


def test_export_forms(run):
    assert run("export offers.knockon")[1].startswith("CASE\n")
    assert json.loads(run("export offers.knockon --json")[1])["format"] == "knockon-policy"
    assert 'FROM "t"' in json.loads(run("export offers.knockon --table t --json")[1])["sql"]
    assert run("export offers.knockon --format text")[1].startswith("1. if engagement")


def test_formulas_stay_text_and_numbers_stay_numbers():
    formulas, numbers = ["=1+1", "@SUM(A1)", "-2+3", " +A1"], ["-5", "+1.5", "-3e-2", "-$4", "-"]
    lines = as_csv(pl.DataFrame({"=head": formulas + numbers})).splitlines()
    assert lines == ["'=head", *(f"'{text}" for text in formulas), *numbers]


def test_nested_cells_pass_through():
    assert as_csv(pl.DataFrame({"open": [["a"], None], "n": [-1, 2]})) == "open,n\n['a'],-1\n,2\n"
