import subprocess
import sys
from pathlib import Path

import pytest

from knockon.cli.options import respell

LEARN = "learn log.csv --action offer --reward 'net profit' --context age"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lern", "invalid choice: 'lern'"),
        ("learn log.csv --bands some", "give a count, as in 4"),
        ("learn log.csv --allowed call=", "ACTION=COLUMN"),
        ("learn absent.csv", "There is no file"),
        ("learn log.csv --action offer", '"who", "month", "age", "offer", "net profit"'),
        (f"{LEARN} -o ./log.csv", "it is also an input"),
        (f"{LEARN} -o a --report a", "it is also another output"),
        (f"{LEARN} --report absent/page.html", "there is no folder"),
        ("decide cases.csv offers.knockon", "cases.csv is not a Knockon file"),
        ("decide offers.knockon log.csv -o cases.csv", 'no column "engagement"'),
        ("decide offers.knockon cases.csv -o out.xlsx", "decide writes CSV"),
        ("export offers.knockon -o offers.knockon", "it is also an input"),
        ("export offers.knockon --format json --table t", "--table goes with SQL"),
        ("evaluate log.csv", "Give a saved policy and a log"),
        ("evaluate --rules mine.txt log.csv", "There is no file mine.txt"),
        ("demo motel", "Choose from: hotel"),
    ],
)
def test_a_mistake_is_one_message_and_harms_no_file(run, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert err.startswith("knockon: ")
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_options_in_messages_become_flags():
    assert respell('Set `max_rules`, `date_order="dmy"` or `minimize=True`, not `x_y`.') == (
        "Set --max-rules, --date-order dmy or --minimize, not `x_y`."
    )


def test_version_and_help(run):
    assert run("--version")[1].startswith("knockon 0.")
    assert "knockon demo" in run("")[1]


def test_ctrl_c_is_quiet(run, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("knockon.cli.export.run", interrupt)
    assert run("export offers.knockon") == (130, "", "")


def test_a_closed_pipe_is_quiet(run):
    command = [sys.executable, "-m", "knockon", "decide", "offers.knockon", "cases.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(
    ("line", "heavy"),
    [
        ("--help", "polars"),
        ("decide offers.knockon cases.csv", "numpy"),
        ("export offers.knockon", "numpy"),
    ],
)
def test_quick_commands_import_nothing_heavy(run, line, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "knockon", *line.split()]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert heavy not in {row.split("|")[-1].strip() for row in report.splitlines()}
