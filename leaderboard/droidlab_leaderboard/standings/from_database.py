"""The entries in the server's database."""

import sqlite3
from collections import defaultdict
from dataclasses import replace

from droidlab_leaderboard.classroom.deadlines import Deadline, in_words
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.entries import Entry
from droidlab_leaderboard.server.database import Database, unpack
from droidlab_leaderboard.server.rules import ContestRules
from droidlab_leaderboard.server.students import all_students


def database_entries(database: Database, deadline: Deadline | None) -> list[Entry]:
    """For each entrant, the upload that counted when their time ran out."""
    rules = database.rules()
    members: dict[int, list[Person]] = defaultdict(list)
    with database.reading() as sql:
        for student in all_students(sql):
            if not student.is_removed:
                members[student.entrant].append(student.person)
        entrants = sql.execute("SELECT id, pseudonym FROM active_entrants ORDER BY id").fetchall()
        return [
            _entry(sql, number, pseudonym, members[number], rules, deadline)
            for number, pseudonym in entrants
        ]


def _entry(
    sql: sqlite3.Connection,
    entrant: int,
    pseudonym: str,
    people: list[Person],
    rules: ContestRules,
    deadline: Deadline | None,
) -> Entry:
    entry = Entry(f"entrant_{entrant}", people, None, pseudonym, None, ("No upload.",))
    lateness = None
    for chosen_at, upload in _choices(sql, entrant):
        if deadline and (late := deadline.lateness(people, rules.local(chosen_at))):
            lateness = lateness or in_words(late)
            continue
        query = "SELECT at, predictions FROM uploads WHERE id = ?"
        at, stored = sql.execute(query, [upload]).fetchone()
        note = f"The last change was late by {lateness}. Ranked on what counted at the deadline."
        notes = (note,) if lateness else ()
        return replace(entry, predictions=unpack(stored), submitted_at=rules.local(at), notes=notes)
    return replace(entry, notes=(f"Late by {lateness}. Not ranked.",)) if lateness else entry


def _choices(sql: sqlite3.Connection, entrant: int) -> list[tuple[float, int]]:
    """When each upload came to count, latest first."""
    query = "SELECT at, upload FROM choices WHERE entrant = ? ORDER BY id DESC"
    logged = [(at, upload) for at, upload in sql.execute(query, [entrant])]
    query = (
        "SELECT at, counted FROM entrants JOIN uploads ON uploads.id = counted AND entrants.id = ?"
    )
    counted = sql.execute(query, [entrant]).fetchone()
    # A 0.2.0 server that ran on after the database was upgraded left its choices unlogged.
    if counted and not (logged and logged[0][1] == counted["counted"]):
        return [tuple(counted), *logged]
    return logged
