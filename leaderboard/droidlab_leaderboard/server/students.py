"""Who may upload: enrolment, teams, tokens and pseudonyms."""

import hashlib
import itertools
import os
import secrets
import sqlite3
import unicodedata
from dataclasses import astuple, dataclass
from pathlib import Path

from droidlab_autograder.export import Person
from droidlab_autograder.spreadsheet import write_csv
from droidlab_check.errors import UserError
from droidlab_leaderboard.server.database import Database
from droidlab_leaderboard.privacy import Identifiers, plain
from droidlab_leaderboard.server.roster import Roster, identities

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


def find_student(database: Database, who: str) -> Student:
    """The one student with this email, student id, name or pseudonym."""
    with database.reading() as sql:
        query = "SELECT id FROM entrants WHERE pseudonym_key = ?"
        called = {row["id"] for row in sql.execute(query, [plain(who)])}
        everyone = all_students(sql)
    wanted = who.strip().casefold()
    found = [s for s in everyone if wanted and wanted in map(str.casefold, astuple(s.person))]
    found = found or [s for s in everyone if s.entrant in called]
    if len(found) != 1:
        choices = "".join(f" {s.person.email or s.person.sid}" for s in found[:10])
        raise UserError(f"{len(found)} students match {who!r}. Give an email or id.{choices}")
    return found[0]


def enrol(database: Database, roster: Roster, set_teams: bool) -> tuple[int, Path | None]:
    """Add new students and update the rest. Returns how many are new, and their tokens' file."""
    issued = []
    with database.writing() as sql:
        known = {identity: s for s in all_students(sql) for identity in identities(s.person)}
        matched: set[Student] = set()
        for person, team in roster.teams.items():
            matches = {known[identity] for identity in identities(person) if identity in known}
            if len(matches) > 1 or matches & matched:
                raise UserError(
                    f"{person.name}'s email and student id are on record for different students. "
                    "Correct the roster. Nothing was imported."
                )
            matched |= matches
            if matches:
                _update(sql, matches.pop(), person, team if set_teams else None)
            else:
                token = _new_token()
                sql.execute(
                    "INSERT INTO students (entrant, name, sid, email, token_hash)"
                    " VALUES (?, ?, ?, ?, ?)",
                    (_entrant_for(sql, team), *astuple(person), _hash(token)),
                )
                issued.append((*astuple(person), token))
        # Before the commit, so that nobody is enrolled with a token that was never written down.
        return len(issued), _write_tokens(database.path, issued) if issued else None


def reissue_token(database: Database, student: Student) -> str:
    """The old token stops working. A removed student returns, with their uploads."""
    token = _new_token()
    _set_token_hash(database, student, _hash(token))
    return token


def remove(database: Database, student: Student) -> None:
    _set_token_hash(database, student, None)


def set_pseudonym(database: Database, student: Student, typed: str) -> None:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if len(name) > MAX_PSEUDONYM or not name.isprintable() or not plain(name):
        raise UserError(
            f"A pseudonym has up to {MAX_PSEUDONYM} visible characters, with a letter or digit."
        )
    # Only their own: refusing a classmate's id would confirm that it is one.
    if Identifiers([student.person]).appear_in(name):
        raise UserError("That looks like an email or a student id, and anyone can see the board.")
    try:
        with database.writing() as sql:
            sql.execute(
                "UPDATE entrants SET pseudonym = ?, pseudonym_key = ? WHERE id = ?",
                (name, plain(name), student.entrant),
            )
    except sqlite3.IntegrityError:
        raise UserError("Someone has that pseudonym, or one very like it.") from None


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
        # The chart's best-so-far line must not keep a removed entrant's score.
        sql.execute("DELETE FROM records")
        sql.execute(
            "INSERT INTO records SELECT min(at), best FROM ("
            "  SELECT at, max(public_score) OVER (ORDER BY at) AS best FROM uploads"
            "  WHERE entrant IN (SELECT id FROM active_entrants)"
            ") GROUP BY best"
        )


def _entrant_for(sql: sqlite3.Connection, team: str) -> int:
    team_key = team.casefold() or None
    row = sql.execute("SELECT id FROM entrants WHERE team = ?", [team_key]).fetchone()
    while not row:
        letters = "".join(secrets.choice("BCDFGHJKLMNPQRSTVWXZ") for _ in range(4))
        name = f"Droid {letters[:2]}-{letters[2:]}"
        row = sql.execute(
            "INSERT OR IGNORE INTO entrants (team, pseudonym, pseudonym_key) VALUES (?, ?, ?)"
            " RETURNING id",
            (team_key, name, plain(name)),
        ).fetchone()
    return row["id"]


def _update(sql: sqlite3.Connection, student: Student, person: Person, team: str | None) -> None:
    old = student.person
    lost_zeros = old.sid.endswith(person.sid) and old.sid.lstrip("0") == person.sid.lstrip("0")
    sid = old.sid if lost_zeros or not person.sid else person.sid
    sql.execute(
        "UPDATE students SET name = ?, sid = ?, email = ? WHERE id = ?",
        (person.name, sid, person.email or old.email, student.id),
    )
    (old_team,) = sql.execute(
        "SELECT team FROM entrants WHERE id = ?", [student.entrant]
    ).fetchone()
    if team is not None and team.casefold() != (old_team or ""):
        _move(sql, student, _entrant_for(sql, team))


def _move(sql: sqlite3.Connection, student: Student, entrant: int) -> None:
    """A student who changes team takes their own uploads along."""
    sql.execute("UPDATE students SET entrant = ? WHERE id = ?", (entrant, student.id))
    sql.execute(
        "UPDATE uploads SET entrant = ? WHERE entrant = ? AND student = ?",
        (entrant, student.entrant, student.id),
    )
    sql.execute(
        "UPDATE entrants SET is_pinned = 0,"
        "  counted = (SELECT max(id) FROM uploads WHERE entrant = entrants.id)"
        " WHERE id IN (?, ?) AND NOT (is_pinned AND EXISTS ("
        "  SELECT 1 FROM uploads WHERE id = entrants.counted AND entrant = entrants.id))",
        (entrant, student.entrant),
    )


def _write_tokens(database_path: Path, rows: list[tuple[str, ...]]) -> Path:
    names = (f"{database_path.stem}-tokens-{n}.csv" for n in itertools.count(1))
    path = next(p for p in map(database_path.with_name, names) if not p.exists())
    umask = os.umask(0o077)
    try:
        write_csv(path, ["name", "sid", "email", "token"], rows)
    finally:
        os.umask(umask)
    return path
