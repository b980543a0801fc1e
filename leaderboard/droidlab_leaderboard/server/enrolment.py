"""Taking a roster into the database, without changing what is on the board."""

import itertools
import sqlite3
from dataclasses import astuple, dataclass, field
from pathlib import Path

from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.spreadsheet import write_csv
from droidlab_leaderboard.entries import identities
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
                    done.changes.append(f"{person.name} joins team {name}, and shares its entry.")
                issued.append((*astuple(person), students.add(sql, person, entrant)))
        # Before the commit, so that nobody is enrolled with a token that was never written down.
        if issued:
            done.added, done.tokens = len(issued), _write_tokens(database.path, issued)
    return done


def _match(sql: sqlite3.Connection, roster: Roster) -> dict[Person, Student]:
    """Those on the roster who are enrolled already."""
    enrolled = {name: s for s in students.all_students(sql) for name in identities(s.person)}
    matched: dict[Student, Person] = {}
    for person in roster.teams:
        matches = {enrolled[name] for name in identities(person) if name in enrolled}
        if len(matches) > 1 or matches & matched.keys():
            raise UserError(
                f"{person.name}'s email and student id are on record for different students. "
                "Correct the roster. Nothing was imported."
            )
        matched |= dict.fromkeys(matches, person)
    return {person: student for student, person in matched.items()}


def _update(sql: sqlite3.Connection, student: Student, person: Person) -> list[str]:
    old = student.person
    lost_zeros = old.sid.endswith(person.sid) and old.sid.lstrip("0") == person.sid.lstrip("0")
    sid = old.sid if lost_zeros or not person.sid else person.sid
    new = Person(person.name, sid, person.email or old.email)
    query = "UPDATE students SET name = ?, sid = ?, email = ? WHERE id = ?"
    sql.execute(query, (*astuple(new), student.id))
    changed = [now for was, now in zip(astuple(old), astuple(new), strict=True) if was != now]
    return [f"{old.name} is now on record as {', '.join(changed)}."] if changed else []


def _write_tokens(database_path: Path, rows: list[tuple[str, ...]]) -> Path:
    names = (f"{database_path.stem}-tokens-{n}.csv" for n in itertools.count(1))
    path = next(p for p in map(database_path.with_name, names) if not p.exists())
    write_csv(path, ["name", "sid", "email", "token"], rows)
    return path
