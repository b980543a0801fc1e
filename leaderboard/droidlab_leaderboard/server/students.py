"""Who may upload: students, their tokens and pseudonyms."""

import hashlib
import secrets
import sqlite3
import unicodedata
from dataclasses import dataclass

from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.text import plain
from droidlab_leaderboard.privacy import Identifiers, Names
from droidlab_leaderboard.server.database import Database

MAX_PSEUDONYM = 30


@dataclass(frozen=True)
class Student:
    id: int
    entrant: int
    """Shared by the members of a team."""
    person: Person
    is_removed: bool


def authenticate(database: Database, token: str) -> Student | None:
    with database.reading() as sql:
        row = sql.execute("SELECT * FROM students WHERE token_hash = ?", [_hash(token)]).fetchone()
    return row and _student(row)


def all_students(sql: sqlite3.Connection) -> list[Student]:
    return [_student(row) for row in sql.execute("SELECT * FROM students ORDER BY id")]


def teammates(sql: sqlite3.Connection, student: Student) -> list[Person]:
    query = "SELECT * FROM students WHERE entrant = ? AND id != ? AND token_hash IS NOT NULL"
    return [_student(row).person for row in sql.execute(query, (student.entrant, student.id))]


def find_student(database: Database, who: str, any_teammate: bool = False) -> Student:
    """The one student with this email, student id, name or pseudonym."""
    with database.reading() as sql:
        query = "SELECT id FROM entrants WHERE pseudonym_key = ?"
        called = {row["id"] for row in sql.execute(query, [plain(who)])}
        everyone = all_students(sql)
    found = [s for s in everyone if s.person.is_called(who)]
    found = found or [s for s in everyone if s.entrant in called]
    if len({s.entrant if any_teammate else s.id for s in found}) != 1:
        choices = "".join(f" {s.person.email or s.person.sid}" for s in found[:10])
        raise UserError(f"{len(found)} students match {who!r}. Give an email or id.{choices}")
    return found[0]


def add(sql: sqlite3.Connection, person: Person, entrant: int) -> str:
    """Returns their token."""
    token = _new_token()
    sql.execute(
        "INSERT INTO students (entrant, name, sid, email, token_hash) VALUES (?, ?, ?, ?, ?)",
        (entrant, *person.details, _hash(token)),
    )
    return token


def reissue_token(database: Database, student: Student) -> str:
    """The old token stops working. A removed student returns, with their uploads."""
    token = _new_token()
    _set_token_hash(database, student, _hash(token))
    return token


def remove(database: Database, student: Student) -> None:
    _set_token_hash(database, student, None)


def set_pseudonym(
    database: Database, student: Student, typed: str, lock: bool | None = None
) -> None:
    """Staff pass `lock`. A student does not, and so cannot change a locked pseudonym."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if len(name) > MAX_PSEUDONYM or not name.isprintable() or not plain(name):
        raise UserError(
            f"A pseudonym has up to {MAX_PSEUDONYM} visible characters, with a letter or digit."
        )
    # Only the student's own ids are looked for. Refusing a classmate's would confirm it.
    if Identifiers([student.person]).appear_in(name):
        raise UserError("That looks like an email or a student id, and anyone can see the board.")
    if Names([student.person]).appear_in(name):
        raise UserError("That holds your name or login, and anyone can see the board.")
    with database.writing() as sql:
        query = "SELECT is_name_locked FROM entrants WHERE id = ?"
        if lock is None and sql.execute(query, [student.entrant]).fetchone()[0]:
            raise UserError("Staff set your pseudonym. Ask them if you want another.")
        renamed = sql.execute(
            "UPDATE OR IGNORE entrants SET pseudonym = ?, pseudonym_key = ?, is_name_locked = ?"
            " WHERE id = ?",
            (name, plain(name), bool(lock), student.entrant),
        )
        if not renamed.rowcount:
            raise UserError("Someone has that pseudonym, or one very like it.")


def rebuild_records(sql: sqlite3.Connection) -> None:
    """The chart's best-so-far line must not keep the score of an entrant who has left."""
    sql.execute("DELETE FROM records")
    sql.execute(
        "INSERT INTO records SELECT min(at), best FROM ("
        "  SELECT at, max(public_score) OVER (ORDER BY at) AS best FROM uploads"
        "  WHERE entrant IN (SELECT id FROM active_entrants)"
        ") GROUP BY best"
    )


def _student(row: sqlite3.Row) -> Student:
    person = Person(row["name"], row["sid"], row["email"])
    return Student(row["id"], row["entrant"], person, row["token_hash"] is None)


def _new_token() -> str:
    return "droid_" + secrets.token_hex(16)  # The prefix stops Excel from reading a number.


def _hash(token: str) -> bytes:
    # 128 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(token.strip().lower().encode(errors="replace")).digest()


def _set_token_hash(database: Database, student: Student, token_hash: bytes | None) -> None:
    with database.writing() as sql:
        sql.execute("UPDATE students SET token_hash = ? WHERE id = ?", (token_hash, student.id))
        rebuild_records(sql)
