"""A file with a row for each student, as Gradescope, Canvas, Moodle or Blackboard exports it."""

import re
from pathlib import Path

from droidlab.term.people import Directory
from droidlab.term.text import clean
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.spreadsheet import Row, Table, read_number

# Best first. Canvas's ID is its own number, which no submission carries.
_HEADINGS = {
    "name": ("name", "student", "fullname"),
    "first": ("firstname", "givenname"),
    "last": ("lastname", "surname", "familyname"),
    "sid": ("sid", "sisuserid", "studentid", "idnumber", "studentnumber"),
    "email": ("email", "emailaddress"),
    "login": ("sisloginid", "username"),
}
_NOT_STUDENTS = ("", "Points Possible", "Student, Test", "Test Student")


class ClassList(Table):
    def __init__(self, path: Path) -> None:
        super().__init__(path, _is_header, "students' names and their ids, emails or usernames")
        columns = {kind: self.column(*keys) for kind, keys in _HEADINGS.items()}
        self.naming_columns = {*columns.values(), self.column("id")}
        self.people: dict[Row, Person] = {}
        self.directory: Directory[Row] = Directory()
        for row in self.rows:
            self.check_width(row)
            cell = {kind: clean(row[column]) for kind, column in columns.items()}
            name = cell["name"] or f"{cell['first']} {cell['last']}".strip()
            email = cell["email"] or (cell["login"] if "@" in cell["login"] else "")
            person = Person(name or email or cell["login"] or cell["sid"], cell["sid"], email)
            if re.fullmatch(r"\d[.,]\d+E\+\d+", person.sid, re.IGNORECASE):
                raise self.refusal(
                    row, f"Excel has rounded an id to {person.sid}. Use the file as downloaded."
                )
            if person.name not in _NOT_STUDENTS:
                self.people[row] = person
                self.directory.add(person, row, cell["login"])

    def number(self, row: Row, column: int | None) -> float | None:
        """None for an empty cell."""
        number = read_number(row[column])
        if number is None and row[column]:
            raise self.refusal(row, f"{row[column]!r} is not a number.")
        return number


def _is_header(keys: set[str]) -> bool:
    def has(*kinds: str) -> bool:
        return any(key in keys for kind in kinds for key in _HEADINGS[kind])

    # Without the right to see the university's ids, Canvas exports only its own.
    return (
        has("name", "last", "email", "login")
        and len(keys - {""}) > 1
        and (has("sid", "email", "login") or "id" in keys)
    )
