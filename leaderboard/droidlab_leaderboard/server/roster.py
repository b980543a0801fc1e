"""Reading a class list as Gradescope, Canvas or Excel saves it."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path

from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.spreadsheet import Table, heading_key
from droidlab_leaderboard.entries import identities
from droidlab_leaderboard.privacy import plain

# Best first. Canvas's ID is its own number; its SIS User ID is the university's.
_HEADINGS = {
    "name": ("name", "fullname", "studentname", "student"),
    "first": ("firstname", "givenname", "first"),
    "last": ("lastname", "familyname", "surname", "last"),
    "sid": ("sid", "studentid", "sisuserid", "sisid", "studentnumber", "idnumber", "userid", "id"),
    "email": ("email", "emailaddress", "studentemail"),
    "login": ("sisloginid", "loginid"),
    "canvas_id": ("id",),
    "role": ("role", "roles", "courserole"),
}
_CANVAS_EXTRAS = {"Points Possible", "Student, Test", "Test Student"}
# These three are matched against text in its `plain` form.
_STUDENT_ROLE = re.compile(r"(?!.*(assistant|ta$))(.*student|learner|participant|audit|member).*|")
_NOT_A_NAME = re.compile(
    r"(grand|sub|class)?(totals?|average|count)(students)?\d*|(teaching|course)assistant|instructor"
)
_NO_TEAM = re.compile(
    r"n[ao]|n(one|ull|il|an)|no(team|group)|notapplicable|(un|not)assigned|tb[acd]|solo|alone"
    r"|individual"
)


@dataclass
class Roster:
    teams: dict[Person, str] = field(default_factory=dict)
    """Each student's team, which is empty for one who works alone."""
    has_teams: bool = True
    """False when no column of teams was read, so that students stay in those they have."""
    warnings: list[str] = field(default_factory=list)


def read_roster(path: Path, team_column: str | None = None) -> Roster:
    table = Table(path, _is_header, "Name (or First Name and Last Name), and SID or Email")
    columns = {kind: table.column(*headings) for kind, headings in _HEADINGS.items()}
    team_at = table.column(heading_key(team_column)) if team_column else None
    if team_column and team_at is None:
        raise UserError(f"{path.name} has no column {team_column!r}: {', '.join(table.header)}.")
    roster = Roster(has_teams=bool(team_column))
    owners: dict[str, tuple[Person, int]] = {}
    for row in table.rows:
        table.check_width(row)
        cells = {kind: row[column] for kind, column in columns.items()}
        person, team = _person(cells), _team(row[team_at])
        where = f"{path.name}, line {row.line}"
        if person.name in _CANVAS_EXTRAS or person == Person(""):
            continue
        if reason := _why_skipped(person, cells["role"]):
            roster.warnings.append(f"{where}: skipped {person.name}, {reason}.")
            continue
        _check(person, where)
        for identity in identities(person):
            owner, owner_line = owners.setdefault(identity, (person, row.line))
            if owner != person:
                raise UserError(f"{where} has the same {identity} as line {owner_line}.")
        if roster.teams.setdefault(person, team) != team:
            raise UserError(f"{where} puts {person.name} in a second team.")
    if not roster.teams:
        first = "".join(f" {reason}" for reason in roster.warnings[:1])
        raise UserError(f"{path.name} lists no students with a student id or an email.{first}")
    accented = [person.name for person in roster.teams if not person.name.isascii()]
    if accented and not _is_unicode(path.read_bytes()):
        roster.warnings.append(
            f"{path.name} is not in UTF-8, so names may be garbled: one reads {accented[0]}. If "
            "that is wrong, save it as CSV UTF-8 and give it to `droidlab leaderboard roster`."
        )
    return roster


def _is_header(headings: set[str]) -> bool:
    def has_any(*kinds: str) -> bool:
        return any(headings.intersection(_HEADINGS[kind]) for kind in kinds)

    return has_any("name", "first", "last") and has_any("sid", "email", "login")


def _is_unicode(data: bytes) -> bool:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return is_utf16 or data.decode(errors="ignore").encode() == data


def _why_skipped(person: Person, role: str) -> str:
    if not _STUDENT_ROLE.fullmatch(plain(role)):
        return f"whose role is {role} and not Student"
    if any(_NOT_A_NAME.fullmatch(plain(text)) for text in (person.name, person.sid)):
        return "which is not a student"
    return "" if identities(person) else "who has no student id or email"


def _team(typed: str) -> str:
    """Empty for what people type to mean no team."""
    is_blank = not typed.strip("-–—_.?/ ") or _NO_TEAM.fullmatch(plain(typed))
    return "" if is_blank else " ".join(typed.split())


def _person(cells: dict[str, str]) -> Person:
    email = cells["email"] or (cells["login"] if "@" in cells["login"] else "")
    sid = cells["sid"] or ("" if email else cells["login"] or cells["canvas_id"])
    name = cells["name"] or f"{cells['first']} {cells['last']}".strip()
    return Person(" ".join(name.split()) or email or sid, re.sub(r"^(\d+)\.0$", r"\1", sid), email)


def _check(person: Person, where: str) -> None:
    if re.fullmatch(r"\d[.,]\d+E\+\d+", person.sid, re.IGNORECASE):
        raise UserError(
            f"{where}: Excel has rounded a student id to {person.sid}. Use the file as it was "
            "downloaded, or format that column as text."
        )
    if person.email and not re.fullmatch(r"[^@\s]+@[^@\s]+", person.email):
        raise UserError(f"{where}: {person.email!r} is not an email address.")
