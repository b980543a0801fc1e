"""Which rows of a class list may be enrolled on the leaderboard, and in which teams."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.class_list import ClassList
from droidlab_leaderboard.classroom.people import Person, is_placeholder
from droidlab_leaderboard.classroom.spreadsheet import Row
from droidlab_leaderboard.classroom.text import plain

# These three are matched against text in its `plain` form.
_STUDENT_ROLE = re.compile(r"(?!.*(assistant|ta$))(.*student|learner|participant|audit|member).*|")
_NOT_A_NAME = re.compile(
    r"(grand|sub|class)?(totals?|average|count)(students)?\d*|(teaching|course)assistant|instructor"
)
_NO_TEAM = re.compile(r"no(team|group)|solo|alone|individual")


@dataclass
class Roster:
    teams: dict[Person, str] = field(default_factory=dict)
    """Each student's team, which is empty for one who works alone."""
    has_teams: bool = True
    """False when no column of teams was read, so that students stay in those they have."""
    warnings: list[str] = field(default_factory=list)
    team_heading: str = ""


def read_roster(path: Path, team_heading: str | None = None) -> Roster:
    table = ClassList(path)
    role_column = table.column("role", "roles", "courserole")
    team_column = table.column(plain(team_heading)) if team_heading else None
    if team_heading and team_column is None:
        raise UserError(
            f"{path.name} has no column {team_heading!r}: {', '.join(table.header)}. Name the "
            'teams\' column with --team-column, or give --team-column "" to leave teams alone.'
        )
    roster = Roster(has_teams=bool(team_heading), team_heading=team_heading or "")
    owners: dict[tuple[str, str], tuple[Person, Row]] = {}
    for row in table.people:
        person, team = _with_an_id(table, row), _team(row[team_column])
        if reason := _why_skipped(person, row[role_column]):
            warning = f"{path.name}, line {row.line}: skipped {person.name}, {reason}."
            roster.warnings.append(warning)
            continue
        if not (is_placeholder(person.email) or re.fullmatch(r"[^@\s]+@[^@\s]+", person.email)):
            raise table.refusal(row, f"{person.email!r} is not an email address.")
        for kind, key in person.ids.items():
            owner, first = owners.setdefault((kind, key), (person, row))
            if owner != person:
                raise table.refusal(row, f"it has the same {kind} ({key}) as line {first.line}.")
        if roster.teams.setdefault(person, team) != team:
            raise table.refusal(row, f"it puts {person.name} in a second team.")
    if not roster.teams:
        first_skipped = "".join(f" {warning}" for warning in roster.warnings[:1])
        raise UserError(f"{path.name} lists no students with an id or an email.{first_skipped}")
    accented = [person.name for person in roster.teams if not person.name.isascii()]
    if accented and not table.encoding.startswith("utf"):
        roster.warnings.append(
            f"{path.name} is not in UTF-8, so names may be garbled: one reads {accented[0]}. If "
            "that is wrong, save it as CSV UTF-8 and give it to `droidlab leaderboard roster`."
        )
    return roster


def _with_an_id(table: ClassList, row: Row) -> Person:
    """The next roster must recognise each student, so a login or Canvas's ID may stand in."""
    person = Person(*table.people[row].details)
    if person.ids:
        return person
    login, canvas_id = table.cell(row, "login"), table.cell(row, "id")
    # Where a roster has no column of student ids, databases already hold Canvas's ID.
    has_sids = table.columns["sid"] is not None
    return replace(person, sid=(login or canvas_id) if has_sids else (canvas_id or login))


def _why_skipped(person: Person, role: str) -> str:
    if not _STUDENT_ROLE.fullmatch(plain(role)):
        return f"whose role is {role} and not Student"
    if any(_NOT_A_NAME.fullmatch(plain(text)) for text in (person.name, person.sid)):
        return "which is not a student"
    return "" if person.ids else "who has no student id or email"


def _team(typed: str) -> str:
    """Empty for what people type to mean no team."""
    is_alone = is_placeholder(typed) or _NO_TEAM.fullmatch(plain(typed))
    # Databases hold a team's name in this Unicode form.
    return "" if is_alone else " ".join(unicodedata.normalize("NFC", typed).split())
