"""Taking a roster into the database, without changing what is on the board."""

import itertools
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person, is_placeholder
from droidlab_leaderboard.classroom.spreadsheet import write_csv
from droidlab_leaderboard.server import students, teams
from droidlab_leaderboard.server.database import Database
from droidlab_leaderboard.server.roster import Roster
from droidlab_leaderboard.server.students import Student


@dataclass
class Enrolment:
    added: int = 0
    tokens: Path | None = None
    """The file that holds the new students' tokens."""
    changes: list[str] = field(default_factory=list)
    not_moved: list[str] = field(default_factory=list)
    """Names of those whom the roster puts in another team, when only new students were wanted."""


def enrol(
    database: Database, roster: Roster, now: float, only_new: bool = False, force: bool = False
) -> Enrolment:
    """Add new students, and update the rest. `force` allows what `teams.regroup` would refuse."""
    done, issued = Enrolment(), []
    is_closed = database.rules().is_closed(now)
    with database.writing() as sql:
        known = _match(sql, roster)
        wanted = {}
        for person, student in known.items():
            team = teams.team_key(roster.teams[person])
            if not only_new:
                done.changes += _update(sql, student, person)
            if roster.has_teams and team != teams.team_of(sql, student.entrant):
                wanted[student] = team
        if only_new:
            done.not_moved = [student.person.name for student in wanted]
        elif wanted:
            done.changes += teams.regroup(sql, wanted, is_closed, force)
            students.rebuild_records(sql)
        for person, name in roster.teams.items():
            if person not in known:
                entrant = teams.entrant_for(sql, teams.team_key(name))
                if teams.has_upload(sql, entrant):
                    if is_closed and not force:
                        raise teams.refusal([person.name], is_closed)
                    done.changes.append(f"{person.name} joins team {name}, and shares its entry.")
                issued.append((*person.details, students.add(sql, person, entrant)))
        if roster.team_heading:
            sql.execute("UPDATE contest SET team_column = ?", [roster.team_heading])
        # Tokens are written before the commit, so that nobody is enrolled with a lost token.
        if issued:
            done.added, done.tokens = len(issued), _write_tokens(database.path, issued)
    return done


def team_column(database: Database) -> str:
    """The heading that earlier rosters had their teams under. Empty for a board without teams."""
    with database.reading() as sql:
        (heading,) = sql.execute("SELECT team_column FROM contest").fetchone()
        if not heading and sql.execute("SELECT 1 FROM entrants WHERE team NOT NULL").fetchone():
            raise UserError("This board has teams. Name their column once, with --team-column.")
    return heading or ""


def _match(sql: sqlite3.Connection, roster: Roster) -> dict[Person, Student]:
    """Those on the roster who are enrolled already."""
    enrolled = {key: s for s in students.all_students(sql) for key in s.person.ids.items()}
    matched: dict[Student, Person] = {}
    for person in roster.teams:
        matches = {enrolled[key] for key in person.ids.items() if key in enrolled}
        if len(matches) > 1 or matches & matched.keys():
            raise UserError(
                f"{person.name}'s email and student id are on record for different students. "
                "Correct the roster. Nothing was imported."
            )
        matched |= dict.fromkeys(matches, person)
    return {person: student for student, person in matched.items()}


def _update(sql: sqlite3.Connection, student: Student, person: Person) -> list[str]:
    old = student.person
    has_lost_zeros = old.has_id(person.sid) and len(person.sid) < len(old.sid)
    sid = old.sid if has_lost_zeros or is_placeholder(person.sid) else person.sid
    email = old.email if is_placeholder(person.email) else person.email
    new = Person(person.name, sid, email)
    query = "UPDATE students SET name = ?, sid = ?, email = ? WHERE id = ?"
    sql.execute(query, (*new.details, student.id))
    changed = [now for was, now in zip(old.details, new.details, strict=True) if was != now]
    return [f"{old.name} is now on record as {', '.join(changed)}."] if changed else []


def _write_tokens(database_path: Path, rows: list[tuple[str, str, str, str]]) -> Path:
    names = (f"{database_path.stem}-tokens-{n}.csv" for n in itertools.count(1))
    path = next(p for p in map(database_path.with_name, names) if not p.exists())
    write_csv(path, ["name", "sid", "email", "token"], rows)
    return path
