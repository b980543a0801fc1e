"""Uploads, the choice of entry and the live board. Nothing here holds a private label."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any, NamedTuple

from droidlab_autograder.answer_key import AnswerKey
from droidlab_check.errors import UserError
from droidlab_check.predictions import read_predictions
from droidlab_leaderboard.classroom.deadlines import Deadline
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.ranking import exact_score, places
from droidlab_leaderboard.server.database import Database, pack
from droidlab_leaderboard.server.students import Student, set_pseudonym, teammates

NO_SUCH_UPLOAD = "That upload is not among yours. Choose again from the list on this page."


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


class StoredUpload(NamedTuple):
    id: int
    at: float
    public_score: float


@dataclass(frozen=True)
class History:
    pseudonym: str
    uploads: list[StoredUpload]
    """Oldest first. Students know an upload by its position here, counting from 1."""
    counted: int | None
    """The position of the upload that counts."""
    is_pinned: bool
    left_today: int
    is_name_locked: bool
    teammates: list[Person]

    def number_of(self, upload_id: int) -> int | None:
        return next((n for n, upload in enumerate(self.uploads, 1) if upload.id == upload_id), None)


@dataclass(frozen=True)
class Receipt:
    number: int
    is_repeat: bool
    history: History


class Contest:
    def __init__(self, database: Database, key: AnswerKey, course: Deadline | None = None) -> None:
        """Of the `course` deadline, only the extensions and the grace period are used."""
        self.database = database
        self.rules = database.rules()
        self.deadline = self.rules.with_extensions(course)
        self.title, self.is_sample, self.ranked_file = (
            key.manifest.title,
            key.manifest.sample,
            key.ranked_file,
        )
        self.reference_scores = key.manifest.reference_scores
        self._classes, self._is_public = key.manifest.classes, key.is_public
        self._public_labels = key.labels[key.is_public]

    def deadline_for(self, student: Student | None) -> tuple[float | None, float]:
        """Their deadline, and the moment from which they are refused."""
        if self.deadline is None:
            return None, float("inf")
        due = self.deadline.due
        if student and self.deadline.extensions:
            with self.database.reading() as sql:
                due = self.deadline.due_for([student.person, *teammates(sql, student)])
        return due, due + self.deadline.grace.total_seconds() + 1

    def _check_open(self, student: Student, now: float) -> float:
        """Refuse a student whose time is up. Returns the moment at which it will be."""
        due, closes = self.deadline_for(student)
        if due is not None and now >= closes:
            raise Refusal(403, f"The leaderboard closed on {self.rules.in_words(due)}.")
        return closes

    def upload(self, student: Student, data: bytes, now: float) -> Receipt:
        """Score and store a file. The same predictions again are free, so retrying is safe."""
        closes = self._check_open(student, now)
        predictions = read_predictions(data, len(self._is_public), self._classes)
        score = float(exact_score(self._public_labels, predictions[self._is_public]))
        stored = pack(predictions)
        with self.database.writing() as sql:
            earlier = sql.execute(
                "SELECT id FROM uploads WHERE entrant = ? AND public_score = ? AND predictions = ?",
                (student.entrant, score, stored),
            ).fetchone()
            if not earlier:
                self._check_limit(sql, student, now, closes)
            upload_id = earlier["id"] if earlier else self._add(sql, student, stored, score, now)
            sql.execute("UPDATE entrants SET latest = ? WHERE id = ?", (upload_id, student.entrant))
            if not _entrant(sql, student)["is_pinned"]:
                _count(sql, student, upload_id, False, now)
            history = self._history(sql, student, now)
        number = [upload.id for upload in history.uploads].index(upload_id) + 1
        return Receipt(number, bool(earlier), history)

    def _check_limit(
        self, sql: sqlite3.Connection, student: Student, now: float, closes: float
    ) -> None:
        if self._left_today(sql, student, now) > 0:
            return
        _, midnight = self.rules.day_around(now)
        advice = f"It starts again on {self.rules.in_words(midnight)}."
        if midnight >= closes:
            advice = "It does not start again before the deadline."
        raise Refusal(429, f"The daily limit of {self.rules.daily_limit} is used up. {advice}")

    def _add(
        self, sql: sqlite3.Connection, student: Student, stored: bytes, score: float, now: float
    ) -> int:
        sql.execute(
            "INSERT INTO records SELECT ?1, ?2"
            " WHERE NOT EXISTS (SELECT 1 FROM records WHERE public_score >= ?2)",
            (now, score),
        )
        (upload_id,) = sql.execute(
            "INSERT INTO uploads (entrant, student, at, public_score, predictions)"
            " VALUES (?, ?, ?, ?, ?) RETURNING id",
            (student.entrant, student.id, now, score, stored),
        ).fetchone()
        return int(upload_id)

    def choose(self, student: Student, upload_id: int | None, now: float) -> None:
        """Make this upload count whatever follows it; with None, the latest always counts."""
        self._check_open(student, now)
        with self.database.writing() as sql:
            own = [upload.id for upload in self._history(sql, student, now).uploads]
            if not own or upload_id not in (None, *own):
                raise Refusal(404, NO_SUCH_UPLOAD)
            latest = _entrant(sql, student)["latest"]
            chosen = upload_id or (latest if latest in own else own[-1])
            _count(sql, student, chosen, upload_id is not None, now)

    def rename(self, student: Student, pseudonym: str, now: float) -> None:
        self._check_open(student, now)
        set_pseudonym(self.database, student, pseudonym)

    def history(self, student: Student, now: float) -> History:
        with self.database.reading() as sql:
            return self._history(sql, student, now)

    def _history(self, sql: sqlite3.Connection, student: Student, now: float) -> History:
        entrant = _entrant(sql, student)
        rows = _fetch(sql, "id, at, public_score", "uploads WHERE entrant = ?", student.entrant)
        uploads = sorted(map(StoredUpload._make, rows))
        counted = next((n for n, u in enumerate(uploads, 1) if u.id == entrant["counted"]), None)
        return History(
            entrant["pseudonym"],
            uploads,
            counted,
            bool(entrant["is_pinned"]),
            self._left_today(sql, student, now),
            bool(entrant["is_name_locked"]),
            teammates(sql, student),
        )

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


def _entrant(sql: sqlite3.Connection, student: Student) -> sqlite3.Row:
    query = "SELECT * FROM entrants WHERE id = ?"
    row: sqlite3.Row = sql.execute(query, [student.entrant]).fetchone()
    return row


def _count(sql: sqlite3.Connection, student: Student, upload: int, pin: bool, now: float) -> None:
    if _entrant(sql, student)["counted"] != upload:
        query = "INSERT INTO choices (entrant, at, upload) VALUES (?, ?, ?)"
        sql.execute(query, (student.entrant, now, upload))
    query = "UPDATE entrants SET counted = ?, is_pinned = ? WHERE id = ?"
    sql.execute(query, (upload, pin, student.entrant))


def _fetch(sql: sqlite3.Connection, columns: str, source: str, *parameters: int) -> list[Any]:
    """Many rows, fetched as one JSON value.

    sqlite3 gives up the interpreter lock for each row. While another thread scores an upload, it
    then waits 5 ms for the lock, and a board of 1,000 rows would take seconds.
    """
    query = f"SELECT json_group_array(json_array({columns})) FROM {source}"
    return list(json.loads(sql.execute(query, parameters).fetchone()[0]))
