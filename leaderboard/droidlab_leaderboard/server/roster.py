"""Reading a class list as Gradescope, Canvas or Excel saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from bs4.dammit import UnicodeDammit

from droidlab_autograder.export import Person
from droidlab_check.errors import UserError
from droidlab_leaderboard.privacy import plain

MAX_ROSTER_BYTES = 20_000_000
MAX_TITLE_ROWS = 20

# Best first. Canvas's ID is its own number; its SIS User ID is the university's.
_HEADINGS = {
    "name": ("name", "fullname", "studentname", "student"),
    "first": ("firstname", "givenname", "first"),
    "last": ("lastname", "familyname", "surname", "last"),
    "sid": ("sid", "studentid", "sisuserid", "sisid", "studentnumber", "idnumber", "userid", "id"),
    "email": ("email", "emailaddress", "studentemail"),
    "login": ("sisloginid", "loginid"),
    "canvas_id": ("id",),
    "role": ("role",),
}
_STAFF_ROLES = {"instructor", "ta", "reader", "teacher", "observer", "designer"}
_CANVAS_EXTRAS = {"Points Possible", "Student, Test", "Test Student"}


@dataclass
class Roster:
    teams: dict[Person, str] = field(default_factory=dict)
    """Each student's team, which is empty for one who works alone."""
    skipped: list[str] = field(default_factory=list)


def read_roster(path: Path, team_column: str | None = None) -> Roster:
    roster = Roster()
    owners: dict[str, tuple[Person, int]] = {}
    for line, cells in _records(path, team_column):
        person = _person(cells)
        where = f"{path.name}, line {line}"
        _check(person, where)
        if person.name in _CANVAS_EXTRAS or person == Person(""):
            continue
        if cells["role"].casefold() in _STAFF_ROLES:
            roster.skipped.append(f"{where}: {person.name} is staff ({cells['role']}).")
            continue
        if not identities(person):
            roster.skipped.append(f"{where}: {person.name} has no student id or email.")
            continue
        for identity in identities(person):
            owner, owner_line = owners.setdefault(identity, (person, line))
            if owner != person:
                raise UserError(f"{where} has the same {identity} as line {owner_line}.")
        if roster.teams.setdefault(person, cells["team"]) != cells["team"]:
            raise UserError(f"{where} puts {person.name} in a second team.")
    if not roster.teams:
        raise UserError(f"{path.name} lists no students with a student id or an email.")
    return roster


def identities(person: Person) -> list[str]:
    """What a student is recognised by. Excel drops an id's leading zeros."""
    known = {"email": person.email, "student id": re.sub(r"^0+(?=.)", "", person.sid)}
    return [f"{kind} ({value.casefold()})" for kind, value in known.items() if value]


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


def _records(path: Path, team_column: str | None) -> Iterator[tuple[int, dict[str, str]]]:
    text = _read_text(path)
    headings = _HEADINGS | {"team": (plain(team_column),) if team_column else ()}
    try:
        delimiter, header = _find_header(text, path)
        found = [plain(cell) for cell in header]
        columns = {
            kind: next((found.index(name) for name in names if name in found), None)
            for kind, names in headings.items()
        }
        if team_column and columns["team"] is None:
            raise UserError(f"{path.name} has no column {team_column!r}: {', '.join(header)}.")
        unpaired = text.count('"') % 2
        rows = _rows(text, delimiter)
        next(line for line, row in rows if row == header)
        for line, row in rows:
            if any(row[len(header) :]):
                raise UserError(
                    f"{path.name}, line {line} has more cells than the header. Put quotes around "
                    f"a name that holds {delimiter!r}."
                )
            # An unclosed quote swallows the students below it.
            if any(delimiter in cell.partition("\n")[2] for cell in row) and unpaired:
                raise UserError(f"{path.name}, line {line} opens a quote and does not close it.")
            if row != header:
                cells = dict(enumerate(row))
                yield line, {k: "" if i is None else cells.get(i, "") for k, i in columns.items()}
    except csv.Error as error:
        raise UserError(f"{path.name} cannot be read as CSV ({error}).") from error


def _read_text(path: Path) -> str:
    if path.stat().st_size > MAX_ROSTER_BYTES:
        raise UserError(f"{path.name} is over {MAX_ROSTER_BYTES // 10**6} MB: not a roster.")
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for row in reader:
        yield line, [unicodedata.normalize("NFC", cell.strip()) for cell in row]
        line = reader.line_num + 1


def _find_header(text: str, path: Path) -> tuple[str, list[str]]:
    def names_any(row: list[str], *kinds: str) -> bool:
        return any(plain(cell) in _HEADINGS[kind] for kind in kinds for cell in row)

    for delimiter in ",;\t|":
        for _, row in islice(_rows(text, delimiter), MAX_TITLE_ROWS):
            if names_any(row, "name", "first", "last") and names_any(row, "sid", "email", "login"):
                return delimiter, row
    raise UserError(
        f"{path.name} needs a header row with Name (or First Name and Last Name), and SID or "
        "Email. From Excel, save it as CSV UTF-8."
    )
