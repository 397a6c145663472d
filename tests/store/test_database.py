import math
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

import knockon as ko
from knockon.store import database
from tests.store.samples import RESULT


@pytest.fixture
def path(tmp_path):
    ko.save(RESULT, tmp_path / "my offers #1?.knockon")
    return tmp_path / "my offers #1?.knockon"


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def test_a_result_round_trips_exactly(path, monkeypatch):
    monkeypatch.setattr(database, "_CHUNK_ROWS", 2)
    ko.save(RESULT, path)
    loaded = ko.load(path)
    for name in ("current", "gain", "verdict", "objective", "evidence", "roles", "seed"):
        assert repr(getattr(loaded, name)) == repr(getattr(RESULT, name))  # 1, 1.0 and True differ
    assert loaded.policy == RESULT.policy
    assert_frame_equal(loaded.rows, RESULT.rows, check_exact=True)
    assert_series_equal(loaded.learned_from, RESULT.learned_from)


def test_unbounded_intervals_and_numpy_scalars_are_kept(path):
    gain = ko.Interval(np.float64(0.5), -math.inf, math.inf)
    ko.save(replace(RESULT, gain=gain, seed=np.int64(3)), path)
    assert (ko.load(path).gain, ko.load(path).seed) == (gain, 3)


def test_a_failed_save_leaves_the_earlier_file(path):
    before = path.read_bytes()
    with pytest.raises(AttributeError):
        ko.save(replace(RESULT, learned_from=None), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_the_policy_is_read_without_the_rows(path):
    execute(path, "DROP TABLE chunks")
    assert database.read_policy(path) == RESULT.policy


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "There is no file"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_text("a,b\n1,2\n"), "is not a Knockon file"),
        (lambda path: path.write_bytes(path.read_bytes()[:5_000]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"0.4", b"0.5")), "is damaged"),
        (lambda path: execute(path, "DELETE FROM versions"), "is damaged"),
        (lambda path: execute(path, "PRAGMA application_id = 0"), "but not a Knockon file"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "newer Knockon, in format 2"),
    ],
)
def test_a_bad_file_is_explained_and_left_alone(path, spoil, message):
    spoil(path)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    for read in (ko.load, database.read_policy):
        with pytest.raises(ko.KnockonError, match=message):
            read(path)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_lost_rows_are_noticed(path, monkeypatch):
    monkeypatch.setattr(database, "_CHUNK_ROWS", 2)
    ko.save(RESULT, path)
    execute(path, "UPDATE chunks SET rows = zeroblob(9) WHERE number = 2")
    with pytest.raises(ko.KnockonError, match="is damaged"):
        ko.load(path)
