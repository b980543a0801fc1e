"""Reading a file with a row for each student, as any gradebook system writes it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from droidlab_leaderboard.classroom.people import Directory, Person
from droidlab_leaderboard.classroom.spreadsheet import Row, Table, read_number
from droidlab_leaderboard.classroom.text import clean, plain

# The headings that each kind of column may have, best first. Moodle translates its own.
_HEADINGS = {
    "name": "Name, Full name, Student name, Student, Roster identifier, Vollständiger Name, "
    "Nom complet, Nombre completo",
    "first": "First name, Given name, First, Vorname, Prénom, Nombre",
    "last": "Last name, Family name, Surname, Last, Nachname, Nom de famille, Nom, Apellido(s)",
    "sid": "SID, Student ID, SIS User ID, SIS ID, Student number, ID number, User ID, "
    "OrgDefinedId, ID-Nummer, Matrikelnummer, Matrikelnr, Numéro d'identification, Matricule, "
    "Número de ID",
    "email": "Email, Email address, Student email, E-Mail-Adresse, Adresse de courriel, Courriel, "
    "Dirección de correo",
    "login": "SIS Login ID, Login ID, Username, GitHub username, Anmeldename, Nom d'utilisateur, "
    "Nombre de usuario",
    "id": "ID",
    "account": "LMS account",
    "repository": "Student repository name",
    "time": "Last modified (submission), Submission timestamp, Submitted at, "
    "Zuletzt geändert (Abgabe), Dernière modification (travail remis), "
    "Última modificación (entrega)",
    "maximum": "Maximum grade, Bestwertung, Note maximale, Calificación máxima",
}
_KEYS = {kind: [*map(plain, headings.split(","))] for kind, headings in _HEADINGS.items()}
_CANVAS_HEADER = re.compile(r"(student|lastname,firstname),id,")
_CANVAS_EXTRAS = ("Points Possible", "Student, Test", "Test Student")


@dataclass(frozen=True)
class Placement:
    """Where one person is in a class list."""

    rows: list[Row]
    doubt: str = ""
    """Why the rows cannot be trusted to be theirs alone. Empty if they can."""


class ClassList(Table):
    def __init__(self, path: Path) -> None:
        needs = "such headings as Name, and Student ID, Email or Username"
        super().__init__(path, _is_header, needs)
        self.columns = {kind: self.column(*keys) for kind, keys in _KEYS.items()}
        """The position of each kind of column, or None if it is absent."""
        self.is_worksheet = self.columns["maximum"] is not None
        """Whether it is Moodle's grading worksheet for one assignment."""
        is_like_canvas = _CANVAS_HEADER.match("".join(f"{plain(each)}," for each in self.header))
        self._is_canvas = bool(is_like_canvas) and self.columns["email"] is None
        # Their ID is their own number, which could equal another student's university id.
        if self.columns["sid"] is None and not (self._is_canvas or self.is_worksheet):
            self.columns["sid"] = self.columns["id"]
        self.people: dict[Row, Person] = {}
        self._directory: Directory[Row] = Directory()
        for row in self.rows:
            self.check_width(row)
            person = self._person(row)
            if person.name and person.name not in _CANVAS_EXTRAS:
                self.people[row] = person
                login = self.cell(row, "repository") or self.cell(row, "login")
                self._directory.add(person, row, login)

    def cell(self, row: Row, kind: str) -> str:
        """Brightspace puts # before ids and usernames."""
        return clean(" ".join(row[self.columns[kind]].removeprefix("#").split()))

    def number(self, row: Row, column: int | None) -> float | None:
        """None for an empty cell."""
        number = read_number(row[column])
        if number is None and row[column]:
            raise self.refusal(row, f"{row[column]!r} is not a number.")
        return number

    def place(self, people: Sequence[Person], is_ours: bool = False) -> list[Placement]:
        """Find each of these different people.

        A file that `is_ours` was written from the submissions, as the standings are. It spells
        names exactly as they do, and has a row for each submission that a person is in.
        """
        found = [self._directory.likely(person) for person in people]
        if is_ours:
            pairs = zip(people, found, strict=True)
            found = [self._directory.certain(person) or rows for person, rows in pairs]
        claims = Counter(row for rows in found for row in rows)
        return [Placement(rows, self._doubt(rows, claims, is_ours)) for rows in found]

    def _doubt(self, rows: list[Row], claims: Counter[Row], may_repeat: bool) -> str:
        if not rows:
            return f"no rows of {self.name} have their email, id or name"
        first, *others = (self.people[row] for row in rows)
        if others and not (may_repeat and all(map(first.is_same_as, others))):
            return f"{len(rows)} rows of {self.name} have their email, id or name"
        if shared := [row for row in rows if claims[row] > 1]:
            return f"line {shared[0].line} of {self.name} fits another too"
        return ""

    def _person(self, row: Row) -> Person:
        cell = {kind: self.cell(row, kind) for kind in _HEADINGS}
        if re.fullmatch(r"\d[.,]\d+E\+\d+", cell["sid"], re.IGNORECASE):
            raise self.refusal(
                row,
                f"Excel has rounded a student id to {cell['sid']}. Use the file as it was "
                "downloaded, or format that column as text.",
            )
        sid = re.sub(r"^(\d+)\.0$", r"\1", cell["sid"])
        email = cell["email"] or (cell["login"] if "@" in cell["login"] else "")
        name = cell["name"] or f"{cell['first']} {cell['last']}".strip()
        return Person(name or email or cell["login"] or sid, sid, email, self._account(row))

    def _account(self, row: Row) -> str:
        if self.is_worksheet and (number := re.search(r"\d+$", row[0])):  # "Participant 123"
            return f"Moodle {number[0]}"
        if self._is_canvas and (typed := self.cell(row, "id")):
            return f"Canvas {typed.removesuffix('.0')}"
        return self.cell(row, "account")


def _is_header(headings: set[str]) -> bool:
    def has_any(*kinds: str) -> bool:
        return any(headings.intersection(_KEYS[kind]) for kind in kinds)

    has_names = has_any("name", "first", "last", "email", "login") or "orgdefinedid" in headings
    return (
        has_names
        and has_any("sid", "id", "email", "login", "maximum", "repository")
        and len(headings - {""}) > 1
    )
