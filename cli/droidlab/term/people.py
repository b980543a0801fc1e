"""Recognising one student in several files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from droidlab.term.records import Entry
from droidlab_leaderboard.classroom.people import Person

T = TypeVar("T")


@dataclass
class Student:
    person: Person
    entries: list[Entry]


def students_in(entries: Iterable[Entry]) -> list[Student]:
    """Each student once, with every submission that carries their email, or their id."""
    known: Directory[Student] = Directory()
    students = []
    for entry in entries:
        for person in entry.people:
            student = next(iter(known.find(person, same_file=True)), None)
            if not student:
                students.append(student := Student(person, []))
            known.add(person, student)
            if all(other is not entry for other in student.entries):
                student.entries.append(entry)
    return students


class Directory(Generic[T]):
    """Looks up the rows of a file by student."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], list[tuple[Person, T]]] = defaultdict(list)

    def add(self, person: Person, row: T, login: str = "") -> None:
        keys = [*_ids(person), ("login", login.casefold()), ("name", _name(person))]
        for key in keys:
            self._rows[key].append((person, row))

    def find(self, person: Person, same_file: bool = False) -> list[T]:
        """Every row that could be theirs. A name counts only for someone who has no id.

        Within the `same_file`, someone without an id is not their namesake who has one.
        """
        ids = dict(_ids(person))
        if ids:
            tiers = [list(ids.items()), [("login", ids.get("email", "").partition("@")[0])]]
        else:  # A folder's name, which may be any of these.
            word = person.name.casefold()
            tiers = [
                [("email", word), ("sid", _sid(word)), ("login", word), ("name", _name(person))]
            ]
        for keys in tiers:
            found = {
                id(row): row
                for key in keys
                for other, row in self._rows.get(key, [])
                if key[1]
                and _agree(person, other)
                and not (same_file and not ids and any(_ids(other)))
            }
            if found:
                return list(found.values())
        return []


def _agree(one: Person, other: Person) -> bool:
    """Student ids get mistyped, so one that the email contradicts needs the name as well."""
    if one.email and one.email.casefold() == other.email.casefold():
        return True
    theirs = dict(_ids(other))
    differ = any(theirs.get(kind, value) != value for kind, value in _ids(one))
    return not differ or _name(one) == _name(other)


def _ids(person: Person) -> Iterator[tuple[str, str]]:
    if person.email:
        yield "email", person.email.casefold()
    if re.search(r"[1-9]", person.sid) or len(person.sid) > 4:  # Not 0, N/A or none.
        yield "sid", _sid(person.sid)


def _sid(typed: str) -> str:
    """Excel drops leading zeros, and pandas adds .0."""
    return typed.casefold().lstrip("0").removesuffix(".0")


def _name(person: Person) -> str:
    """The same for "Lovelace, Ada" and "ada_lovelace"."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", person.name).casefold())
    return " ".join(sorted(words))
