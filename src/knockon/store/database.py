"""The `.knockon` file: one SQLite database of JSON and Parquet, each piece with a checksum."""

import io
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import polars as pl

from knockon.data.roles import Roles
from knockon.errors import KnockonError
from knockon.files import FilePath, replacing
from knockon.policies.documents import decode, encode, from_json
from knockon.policies.policy import Policy

T = TypeVar("T")

APPLICATION_ID = int.from_bytes(b"KNKN")
FORMAT_VERSION = 1
_CHUNK_ROWS = 100_000  # far below SQLite's limit on a blob, and new rows can be appended

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE log (roles TEXT NOT NULL, formats TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE versions (
    number INTEGER PRIMARY KEY, policy TEXT NOT NULL, evidence TEXT NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE TABLE chunks (
    number INTEGER PRIMARY KEY, rows BLOB NOT NULL, learned_from BLOB NOT NULL,
    checksum INTEGER NOT NULL
);
"""


def write(
    path: FilePath,
    *,
    roles: Roles,
    policy: Policy,
    evidence: object,
    rows: pl.DataFrame,
    learned_from: pl.Series,
) -> None:
    """Write a file with one version of the policy. `evidence` is any dataclass of plain data."""
    try:
        with replacing(path) as draft, closing(sqlite3.connect(draft)) as database, database:
            # A draft that fails is thrown away, so it needs no journal.
            database.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
            _insert(database, "log", roles=encode(roles), formats=encode(policy.formats))
            _insert(database, "versions", policy=encode(policy), evidence=encode(evidence))
            for start in range(0, rows.height or 1, _CHUNK_ROWS):
                chunk = _parquet(rows.slice(start, _CHUNK_ROWS))
                marks = _parquet(learned_from.slice(start, _CHUNK_ROWS).to_frame())
                _insert(database, "chunks", rows=chunk, learned_from=marks)
    except sqlite3.Error as error:
        raise KnockonError(f"Cannot write {path}: {error}.") from None


class Contents:
    """An open file. Each part is read only when it is asked for."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def roles(self) -> Roles:
        """The parts that the log's columns play."""
        return decode(self._select("roles, formats", "log")[0][0], Roles)

    def policy(self) -> Policy:
        """The latest version of the policy."""
        return decode(self._latest()[0], Policy)

    def evidence(self, kind: type[T]) -> T:
        """What stands behind the latest version."""
        return decode(self._latest()[1], kind)

    def rows(self) -> tuple[pl.DataFrame, pl.Series]:
        """The log's named columns, and whether each row helped to choose the policy."""
        chunks = self._select("rows, learned_from", "chunks ORDER BY number")
        rows, marks = (pl.concat(map(pl.read_parquet, part)) for part in zip(*chunks, strict=True))
        return rows.rechunk(), marks.to_series().rechunk()

    def _latest(self) -> list[bytes]:
        return self._select("policy, evidence", "versions ORDER BY number DESC LIMIT 1")[0]

    def _select(self, fields: str, source: str) -> list[list[bytes]]:
        records = self._database.execute(f"SELECT checksum, {fields} FROM {source}").fetchall()
        if not records or any(checksum != _checksum(*parts) for checksum, *parts in records):
            raise ValueError("a part of it is missing or was changed")
        return [parts for _, *parts in records]


@contextmanager
def opened(path: FilePath) -> Iterator[Contents]:
    """Open a file for reading. Nothing is created or changed."""
    file = _existing(path)
    if not is_database(file):
        what = "is empty" if file.stat().st_size == 0 else "is not a Knockon file"
        raise KnockonError(f"{path} {what}. Give a file that knockon learn or knockon.save wrote.")
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
            _check_format(database, path)
            yield Contents(database)
    except KnockonError:
        raise
    except (sqlite3.Error, ValueError) as error:
        raise KnockonError(f"{path} is damaged ({error}). Restore it, or learn again.") from None


def is_database(path: FilePath) -> bool:
    """Whether the file claims to be SQLite, as a `.knockon` file does and an export does not."""
    with _existing(path).open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def read_policy(path: FilePath) -> Policy:
    """The policy alone, from a `.knockon` file or from an exported JSON document."""
    if not is_database(path):
        with _existing(path).open("rb") as file:
            if file.read(64).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
                file.seek(0)
                return from_json(file.read(), str(path))
    with opened(path) as contents:
        return contents.policy()


def _existing(path: FilePath) -> Path:
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise KnockonError(f"{path} is a folder." if file.is_dir() else f"There is no file {path}.")
    return file


def _check_format(database: sqlite3.Connection, path: FilePath) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise KnockonError(f"{path} is a SQLite database, but not a Knockon file.")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise KnockonError(
            f"{path} was written by a newer Knockon, in format {version}; this one reads format "
            f"{FORMAT_VERSION}. Upgrade Knockon."
        )


def _insert(database: sqlite3.Connection, table: str, **fields: str | bytes) -> None:
    statement = f"INSERT INTO {table} (checksum, {', '.join(fields)}) VALUES (?, ?, ?)"
    database.execute(statement, (_checksum(*fields.values()), *fields.values()))


def _checksum(*parts: object) -> int:
    # SQLite checks its own structure, but would not notice a changed digit in a threshold.
    total = 0
    for part in parts:
        total = zlib.crc32(part if isinstance(part, bytes) else str(part).encode(), total)
    return total


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()
