"""Uploads, the choice of entry and the live board. Nothing here holds a private label."""

import json
import sqlite3
import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from droidlab_autograder.answer_key import AnswerKey
from droidlab_check.errors import UserError
from droidlab_check.predictions import read_predictions
from droidlab_leaderboard.server.database import Database
from droidlab_leaderboard.ranking import exact_score, places
from droidlab_leaderboard.server.students import Student


class Refusal(UserError):
    """A request that the rules do not allow, with its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class BoardRow(NamedTuple):
    rank: int
    entrant: int
    pseudonym: str
    at: float
    public_score: float


class Upload(NamedTuple):
    id: int
    at: float
    public_score: float


@dataclass(frozen=True)
class History:
    pseudonym: str
    uploads: list[Upload]
    """Oldest first. Students know an upload by its position here, counting from 1."""
    counted: int | None
    """The position of the upload that counts."""
    is_pinned: bool
    left_today: int


@dataclass(frozen=True)
class Receipt:
    number: int
    is_repeat: bool
    history: History


def pack(predictions: np.ndarray) -> bytes:
    return zlib.compress(predictions.astype("<u2").tobytes())


def unpack(stored: bytes) -> np.ndarray:
    return np.frombuffer(zlib.decompress(stored), "<u2")


class Contest:
    def __init__(self, database: Database, key: AnswerKey) -> None:
        self.database = database
        self.rules = database.rules()
        self.title, self.is_sample, self.ranked_file = key.title, key.sample, key.ranked_file
        self.reference_scores = key.reference_scores
        self._classes, self._is_public = key.classes, key.is_public
        self._public_labels = key.labels[key.is_public]

    def _check_open(self, now: float) -> None:
        if self.rules.deadline is not None and self.rules.is_closed(now):
            raise Refusal(
                403, f"The leaderboard closed on {self.rules.in_words(self.rules.deadline)}."
            )

    def upload(self, student: Student, data: bytes, now: float) -> Receipt:
        """Score and store a file. The same predictions again are free, so retrying is safe."""
        self._check_open(now)
        predictions = read_predictions(data, len(self._is_public), self._classes)
        score = float(exact_score(self._public_labels, predictions[self._is_public]))
        stored = pack(predictions)
        with self.database.writing() as sql:
            earlier = sql.execute(
                "SELECT id FROM uploads WHERE entrant = ? AND public_score = ? AND predictions = ?",
                (student.entrant, score, stored),
            ).fetchone()
            upload_id = earlier["id"] if earlier else self._add(sql, student, stored, score, now)
            sql.execute(
                "UPDATE entrants SET counted = ? WHERE id = ? AND NOT is_pinned",
                (upload_id, student.entrant),
            )
            history = self._history(sql, student, now)
        number = [upload.id for upload in history.uploads].index(upload_id) + 1
        return Receipt(number, bool(earlier), history)

    def _add(
        self, sql: sqlite3.Connection, student: Student, stored: bytes, score: float, now: float
    ) -> int:
        if self._left_today(sql, student, now) == 0:
            midnight = self.rules.day_around(now)[1]
            raise Refusal(
                429,
                f"The daily limit of {self.rules.daily_limit} is used up. "
                + (
                    "It does not start again before the deadline."
                    if self.rules.is_closed(midnight)
                    else f"It starts again on {self.rules.in_words(midnight)}."
                ),
            )
        sql.execute(
            "INSERT INTO records SELECT ?1, ?2"
            " WHERE NOT EXISTS (SELECT 1 FROM records WHERE public_score >= ?2)",
            (now, score),
        )
        return sql.execute(
            "INSERT INTO uploads (entrant, student, at, public_score, predictions)"
            " VALUES (?, ?, ?, ?, ?) RETURNING id",
            (student.entrant, student.id, now, score, stored),
        ).fetchone()["id"]

    def choose(self, student: Student, number: int | None, now: float) -> None:
        """Make upload `number` count whatever follows it; with None, the latest always counts."""
        self._check_open(now)
        with self.database.writing() as sql:
            uploads = self._history(sql, student, now).uploads
            position = len(uploads) if number is None else number
            if not 1 <= position <= len(uploads):
                raise Refusal(404, "You have no such upload.")
            sql.execute(
                "UPDATE entrants SET counted = ?, is_pinned = ? WHERE id = ?",
                (uploads[position - 1].id, number is not None, student.entrant),
            )

    def history(self, student: Student, now: float) -> History:
        with self.database.reading() as sql:
            return self._history(sql, student, now)

    def _history(self, sql: sqlite3.Connection, student: Student, now: float) -> History:
        entrant = sql.execute("SELECT * FROM entrants WHERE id = ?", [student.entrant]).fetchone()
        rows = _fetch(sql, "id, at, public_score", "uploads WHERE entrant = ?", student.entrant)
        uploads = sorted(map(Upload._make, rows))
        counted = next((n for n, u in enumerate(uploads, 1) if u.id == entrant["counted"]), None)
        left = self._left_today(sql, student, now)
        return History(entrant["pseudonym"], uploads, counted, bool(entrant["is_pinned"]), left)

    def _left_today(self, sql: sqlite3.Connection, student: Student, now: float) -> int:
        (used,) = sql.execute(
            "SELECT count(*) FROM uploads WHERE entrant = ? AND at >= ? AND at < ?",
            (student.entrant, *self.rules.day_around(now)),
        ).fetchone()
        return max(0, self.rules.daily_limit - used)

    def board(self) -> list[BoardRow]:
        """Each entrant's counted upload, best first."""
        with self.database.reading() as sql:
            rows = _fetch(
                sql,
                "entrant, pseudonym, at, public_score",
                "active_entrants CROSS JOIN uploads ON uploads.id = counted",
            )
        rows.sort(key=lambda row: (-row[3], row[2]))
        ranks = places([row[3] for row in rows])
        return [BoardRow(rank, *row) for rank, row in zip(ranks, rows, strict=True)]

    def records(self) -> list[tuple[float, float]]:
        """When the best public score so far rose, and to what."""
        with self.database.reading() as sql:
            return sorted(map(tuple, _fetch(sql, "at, public_score", "records")))


def _fetch(sql: sqlite3.Connection, columns: str, source: str, *parameters: int) -> list[list]:
    # As one value: sqlite3 gives up the interpreter lock for each row, and behind a busy thread
    # waits 5 ms to get it back.
    query = f"SELECT json_group_array(json_array({columns})) FROM {source}"
    return json.loads(sql.execute(query, parameters).fetchone()[0])
