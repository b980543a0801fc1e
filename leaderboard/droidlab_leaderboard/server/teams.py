"""Who shares an entry. An entry keeps its uploads, choice and pseudonym when its team changes."""

import secrets
import sqlite3
from collections import defaultdict
from typing import NamedTuple

from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.text import plain, some_of
from droidlab_leaderboard.server.students import Student, all_students

_MOST_NAMED = 20


class _NewTeam(NamedTuple):
    """Students who are to share an entry."""

    team: str | None
    members: tuple[Student, ...]


def team_key(name: str) -> str | None:
    """The team's name as the database holds it. None for a student who works alone."""
    return name.casefold() or None


def team_of(sql: sqlite3.Connection, entrant: int) -> str | None:
    row = sql.execute("SELECT team FROM entrants WHERE id = ?", [entrant]).fetchone()
    team: str | None = row["team"]
    return team


def has_upload(sql: sqlite3.Connection, entrant: int) -> bool:
    return bool(sql.execute("SELECT counted FROM entrants WHERE id = ?", [entrant]).fetchone()[0])


def entrant_for(sql: sqlite3.Connection, team: str | None) -> int:
    """The team's entrant, which is made if there is none."""
    row = sql.execute("SELECT id FROM entrants WHERE team = ?", [team]).fetchone()
    while not row:
        letters = "".join(secrets.choice("BCDFGHJKLMNPQRSTVWXZ") for _ in range(4))
        name = f"Droid {letters[:2]}-{letters[2:]}"
        row = sql.execute(
            "INSERT OR IGNORE INTO entrants (team, pseudonym, pseudonym_key) VALUES (?, ?, ?)"
            " RETURNING id",
            (team, name, plain(name)),
        ).fetchone()
    return int(row["id"])


def regroup(
    sql: sqlite3.Connection, wanted: dict[Student, str | None], is_closed: bool, force: bool
) -> list[str]:
    """Put these students in these teams, and say what moved.

    It takes `force` to merge two entries that are both on the board, or to change a student's
    entry once they can no longer upload.
    """
    query = "SELECT entrants.*, student FROM entrants LEFT JOIN uploads ON uploads.id = counted"
    entrants = {row["id"]: row for row in sql.execute(query)}
    groups = _groups(sql, wanted, entrants)
    kept = _entrants_kept(groups, entrants)
    dropped = {s.entrant for group in groups for s in group.members} - set(kept.values())
    moving = [(s, group) for group in groups for s in group.members if kept.get(group) != s.entrant]
    losing = [
        student.person.name
        for student, _ in moving
        if entrants[student.entrant]["counted"] and (is_closed or student.entrant in dropped)
    ]
    gaining = [
        student.person.name
        for student, group in moving
        if is_closed and group in kept and entrants[kept[group]]["counted"]
    ]
    if (losing or gaining) and not force:
        raise refusal(list(dict.fromkeys(losing + gaining)), is_closed)

    changes = []
    sql.execute("UPDATE entrants SET team = NULL")
    for group, entrant in kept.items():
        sql.execute("UPDATE entrants SET team = ? WHERE id = ?", (group.team, entrant))
        if (was := entrants[entrant])["team"] != group.team:
            changes.append(
                f"The entry {was['pseudonym']} ({_names(group)}) goes from {_team(was['team'])} "
                f"to {_team(group.team)}, with its uploads."
            )
    for student, group in moving:
        kept[group] = kept.get(group) or entrant_for(sql, group.team)
        was = entrants[student.entrant]
        changes.append(_move(sql, student, was, kept[group], student.entrant in dropped))
    return changes


def _move(
    sql: sqlite3.Connection, student: Student, was: sqlite3.Row, entrant: int, is_dropped: bool
) -> str:
    """Move a student from the entrant `was`, with its uploads if nobody keeps it, and say so."""
    sql.execute("UPDATE students SET entrant = ? WHERE id = ?", (entrant, student.id))
    new_team = _team(team_of(sql, entrant))
    change = f"{student.person.name} goes from {_team(was['team'])} to {new_team}."
    if not was["counted"]:
        return change
    if not is_dropped:
        return f"{change} Their uploads stay with {was['pseudonym']}."
    sql.execute("UPDATE uploads SET entrant = ? WHERE entrant = ?", (entrant, was["id"]))
    sql.execute("UPDATE entrants SET counted = NULL WHERE id = ?", [was["id"]])
    return f"{change} {was['pseudonym']} leaves the board; its uploads can be chosen again."


def _groups(
    sql: sqlite3.Connection, wanted: dict[Student, str | None], entrants: dict[int, sqlite3.Row]
) -> list[_NewTeam]:
    """The whole class's new groups. A student who is not in `wanted` stays in their team."""
    members = defaultdict(list)
    for student in all_students(sql):
        team = wanted.get(student, entrants[student.entrant]["team"])
        members[team, None if team else student.id].append(student)
    return [_NewTeam(team, tuple(found)) for (team, _), found in members.items()]


def _entrants_kept(groups: list[_NewTeam], entrants: dict[int, sqlite3.Row]) -> dict[_NewTeam, int]:
    """Each entrant passes to one of the groups that its members join: the best claim wins."""

    def strength(claim: tuple[_NewTeam, int]) -> tuple[int, ...]:
        """The reasons for a group to keep an entrant, strongest first."""
        group, entrant = claim[0], entrants[claim[1]]
        staying = [s.id for s in group.members if s.entrant == entrant["id"] and not s.is_removed]
        return (
            bool(entrant["counted"] and staying),
            entrant["team"] == group.team and bool(group.team),
            entrant["is_pinned"],
            len(staying),
            entrant["student"] in staying,
            entrant["counted"] or 0,
        )

    claims = [(group, student.entrant) for group in groups for student in group.members]
    kept: dict[_NewTeam, int] = {}
    taken = set()
    for group, entrant in sorted(claims, key=strength, reverse=True):
        if group not in kept and entrant not in taken:
            kept[group] = entrant
            taken.add(entrant)
    return kept


def refusal(names: list[str], is_closed: bool) -> UserError:
    why = "the deadline has passed" if is_closed else "a team can keep only one of its entries"
    return UserError(
        f"This roster would change which upload counts for {some_of(names, _MOST_NAMED, '; ')}, "
        f"and {why}. Nothing was imported. If that is meant, add --force."
    )


def _team(team: str | None) -> str:
    return f"team {team}" if team else "no team"


def _names(group: _NewTeam) -> str:
    return "; ".join(student.person.name for student in group.members)
