"""The server's SQLite file: its versioned schema, transactions and backups."""

import hashlib
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import astuple
from pathlib import Path

import numpy as np

from droidlab_autograder.answer_key import AnswerKey
from droidlab_check import atomic
from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_leaderboard.server.rules import ContestRules

APPLICATION_ID = int.from_bytes(b"DrLb")

# Step n takes a file from version n to n + 1. Add steps; never edit one that has been released.
MIGRATIONS = [
    """
    CREATE TABLE contest (
        split TEXT NOT NULL,
        deadline REAL,
        time_zone TEXT,
        daily_limit INTEGER NOT NULL,
        max_bytes INTEGER NOT NULL
    );
    CREATE TABLE entrants (
        id INTEGER PRIMARY KEY,
        team TEXT UNIQUE,
        pseudonym TEXT NOT NULL,
        pseudonym_key TEXT NOT NULL UNIQUE,
        counted INTEGER REFERENCES uploads,
        is_pinned INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE students (
        id INTEGER PRIMARY KEY,
        entrant INTEGER NOT NULL REFERENCES entrants,
        name TEXT NOT NULL,
        sid TEXT NOT NULL,
        email TEXT NOT NULL,
        token_hash BLOB UNIQUE  -- NULL once removed from the contest
    );
    CREATE INDEX students_by_entrant ON students (entrant);
    CREATE TABLE uploads (
        id INTEGER PRIMARY KEY,
        entrant INTEGER NOT NULL REFERENCES entrants,
        student INTEGER NOT NULL REFERENCES students,
        at REAL NOT NULL,
        public_score REAL NOT NULL,
        predictions BLOB NOT NULL  -- little-endian uint16, compressed with zlib
    );
    CREATE INDEX uploads_by_entrant ON uploads (entrant, at, public_score);
    CREATE TABLE records (at REAL NOT NULL, public_score REAL PRIMARY KEY);
    CREATE VIEW active_entrants AS SELECT * FROM entrants WHERE EXISTS (
        SELECT 1 FROM students WHERE entrant = entrants.id AND token_hash IS NOT NULL
    )
    """,
    # Version 1 kept no times of choices, so each is taken to date from the upload chosen.
    """
    ALTER TABLE entrants ADD is_name_locked INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE choices (  -- each change of an entrant's counted upload
        id INTEGER PRIMARY KEY,
        entrant INTEGER NOT NULL REFERENCES entrants,
        at REAL NOT NULL,
        upload INTEGER NOT NULL REFERENCES uploads
    );
    CREATE INDEX choices_by_entrant ON choices (entrant);
    INSERT INTO choices (entrant, at, upload)
        SELECT entrant, at, uploads.id FROM uploads JOIN entrants ON entrants.id = entrant
        WHERE uploads.id <= counted ORDER BY uploads.id
    """,
    # The latest upload is not the newest if an earlier file was sent again.
    """
    ALTER TABLE contest ADD team_column TEXT;
    ALTER TABLE entrants ADD latest INTEGER REFERENCES uploads;
    UPDATE entrants SET latest = counted WHERE NOT is_pinned
    """,
]

_NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY")
_RESTORE = "Keep the file and its -wal file, and carry on from a copy of the last backup."


class DatabaseFailure(UserError):
    """The file is damaged, or the disk is full. No student is to blame."""


def pack(predictions: Array) -> bytes:
    return zlib.compress(predictions.astype("<u2").tobytes())


def unpack(stored: bytes) -> Array:
    return np.frombuffer(zlib.decompress(stored), "<u2")


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix == ".db" or file.read(16) == b"SQLite format 3\0"


def split_fingerprint(key: AnswerKey) -> str:
    arrays = np.array([key.labels, key.is_public], "<i8")
    return hashlib.sha256(arrays.tobytes()).hexdigest()


class Database:
    """Safe to share between threads, and to open from several processes."""

    def __init__(self, path: Path, key: AnswerKey | None = None, create: bool = False) -> None:
        """Given `key`, refuse a file made for another test split. `create` needs `key`."""
        if not path.exists():
            if not create:
                raise UserError(f"There is no database at {path}. `leaderboard serve` makes one.")
            path.touch(mode=0o600)
        self.path = path
        self._write_lock, self._read_lock = threading.Lock(), threading.Lock()
        with ExitStack() as connections, self._explaining():
            # Two connections, so that the board never waits for an upload to reach the disk.
            self._writer = connections.enter_context(closing(_connect(path)))
            self._reader = connections.enter_context(closing(_connect(path)))
            self._prepare(key, create)
            self._connections = connections.pop_all()

    def _prepare(self, key: AnswerKey | None, create: bool) -> None:
        with self.reading() as sql:
            is_new = create and not sql.execute("SELECT 1 FROM sqlite_master").fetchone()
            if not is_new and _pragma(sql, "application_id") != APPLICATION_ID:
                raise UserError(f"{self.path} is not a droidlab leaderboard's database.")
            version = _pragma(sql, "user_version")
            if version > len(MIGRATIONS):
                raise UserError(f"{self.path} comes from a newer droidlab. Upgrade droidlab.")
            if not is_new:
                _check_whole(sql)
                (split,) = sql.execute("SELECT split FROM contest").fetchone()
                if key and split != split_fingerprint(key):
                    raise UserError(
                        f"{self.path} was made for another test split than this autograder.zip's, "
                        "so its uploads would be scored against the wrong labels. Use the "
                        "autograder.zip that it was started with, or a new database."
                    )
        if version < len(MIGRATIONS):
            self._migrate(key)
        if create:
            self._writer.execute("PRAGMA journal_mode = WAL")

    def _migrate(self, key: AnswerKey | None) -> None:
        with self.writing() as sql:
            version = _pragma(sql, "user_version")
            for step in MIGRATIONS[version:]:
                for statement in step.split(";"):  # executescript would commit halfway.
                    sql.execute(statement)
            if version == 0 and key:
                sql.execute(
                    "INSERT INTO contest (split, deadline, time_zone, daily_limit, max_bytes)"
                    " VALUES (?, ?, ?, ?, ?)",
                    (split_fingerprint(key), *astuple(ContestRules())),
                )
            sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            sql.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, zlib.error, UnicodeDecodeError) as error:
            cause = getattr(error, "sqlite_errorname", "")
            if cause.startswith(_NOT_DAMAGE):
                raise DatabaseFailure(f"{self.path} cannot be used now ({error}).") from error
            raise DatabaseFailure(
                f"{self.path} is damaged, or is not a leaderboard's database ({error}). {_RESTORE}"
            ) from error

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._explaining(), self._read_lock, self._reader as sql:
            sql.execute("BEGIN")
            yield sql

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, on disk when the block ends. No other writer runs meanwhile."""
        with self._explaining(), self._write_lock, self._writer as sql:
            sql.execute("BEGIN IMMEDIATE")
            yield sql

    def rules(self) -> ContestRules:
        with self.reading() as sql:
            query = "SELECT deadline, time_zone, daily_limit, max_bytes FROM contest"
            return ContestRules(*sql.execute(query).fetchone())

    def set_rules(self, rules: ContestRules) -> None:
        with self.writing() as sql:
            sql.execute(
                "UPDATE contest SET deadline = ?, time_zone = ?, daily_limit = ?, max_bytes = ?",
                astuple(rules),
            )

    def back_up(self, destination: Path) -> None:
        """Write one complete file and check it, even while the server takes uploads."""
        if destination.exists():
            raise UserError(f"{destination} exists already. Give the backup a new name.")
        destination.parent.mkdir(0o700, parents=True, exist_ok=True)
        with (
            atomic.replacing(destination, private=True) as draft,
            self.reading() as sql,
            closing(sqlite3.connect(draft)) as copy,
        ):
            sql.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            _check_whole(copy)

    def close(self) -> None:
        self._connections.close()


def _connect(path: Path) -> sqlite3.Connection:
    sql = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    sql.row_factory = sqlite3.Row
    sql.execute("PRAGMA synchronous = FULL")
    sql.execute("PRAGMA foreign_keys = ON")
    return sql


def _check_whole(sql: sqlite3.Connection) -> None:
    (verdict,) = sql.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    if sql.execute("PRAGMA foreign_key_check").fetchone():
        raise sqlite3.DatabaseError("a row that another refers to is missing")
    if sql.execute("SELECT count(*) FROM contest").fetchone()[0] != 1:
        raise sqlite3.DatabaseError("its rules are missing")
    # SQLite does not look inside values, but zlib has a checksum.
    for (stored,) in sql.execute("SELECT CAST(predictions AS BLOB) FROM uploads"):
        unpack(stored)


def _pragma(sql: sqlite3.Connection, name: str) -> int:
    return int(sql.execute(f"PRAGMA {name}").fetchone()[0])
