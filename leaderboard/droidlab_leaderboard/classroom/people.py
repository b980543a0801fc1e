"""Who a person is. The gradebook, the search for copies and the leaderboard all decide it here."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from droidlab_leaderboard.classroom.text import folded, plain

T = TypeVar("T")

_EMAIL, _SID = "email", "student id"
_PLACEHOLDER = re.compile(
    r"n[ao]|n(one|ull|il|an)|noid|notapplicable|(un|not)assigned|tb[acd]|unknown|pending|missing"
)


@dataclass(frozen=True)
class Person:
    name: str
    """For a plain folder of submissions, the name of their subfolder or file."""
    sid: str = ""
    email: str = ""
    account: str = ""
    """A system and its own number for them, such as "Canvas 4711"."""

    @property
    def details(self) -> tuple[str, str, str]:
        return self.name, self.sid, self.email

    @property
    def ids(self) -> dict[str, str]:
        """Their ids by kind, ready to compare. A placeholder such as N/A is left out."""
        system, _, number = self.account.partition(" ")
        found = {_EMAIL: _email_key(self.email), _SID: _sid_key(self.sid), system: number}
        return {kind: key for kind, key in found.items() if key}

    def has_id(self, typed: str) -> bool:
        """Whether `typed` is their email or their student id."""
        ids = self.ids
        return ids.get(_EMAIL) == _email_key(typed) or ids.get(_SID) == _sid_key(typed)

    def is_called(self, typed: str) -> bool:
        """Whether `typed` is their email, their student id, their account or their name."""
        # A folder may be named after the login that begins their email.
        called = {_name_key(typed), _name_key(typed if self.ids else typed.partition("@")[0])}
        return self.has_id(typed) or bool(
            called & {_name_key(self.name), _name_key(self.account)} - {""}
        )

    def is_same_as(self, other: "Person") -> bool:
        """Whether two records are surely of one person. Names decide only if neither has an id."""
        mine, theirs = self.ids, other.ids
        if not mine and not theirs:
            return _name_key(self.name) == _name_key(other.name)
        matching = {kind for kind in mine if mine[kind] == theirs.get(kind)}
        return bool(matching - {_SID}) or (_SID in matching and not _contradict(self, other))


def is_placeholder(typed: str) -> bool:
    """Whether a cell holds what people type when they have no value, such as N/A or a dash."""
    return not typed.strip("-–—_.?/ ") or bool(_PLACEHOLDER.fullmatch(plain(typed)))


class Directory(Generic[T]):
    """Finds what is on record for a person, such as their rows in a class list."""

    def __init__(self) -> None:
        self._records: dict[tuple[str, str], list[tuple[Person, T]]] = defaultdict(list)

    def add(self, person: Person, item: T, login: str = "") -> None:
        keys = person.ids | {"login": folded(login)} | _name_keys(person.name)
        for kind, key in keys.items():
            self._records[kind, key].append((person, item))

    def certain(self, person: Person) -> list[T]:
        """The items that are surely this person's."""
        keys = person.ids or {"name": _name_in_any_order(person.name)}
        return _distinct(item for other, item in self._look_up(keys) if person.is_same_as(other))

    def likely(self, person: Person) -> list[T]:
        """Every item that could be this person's, going by a username or a name if need be."""
        if person.ids and (found := self.certain(person)):
            return found
        if person.ids.keys() & {_EMAIL, _SID}:
            keys = {"login": person.ids.get(_EMAIL, "").partition("@")[0]}
        else:
            # A folder may be named after its student's email, id, username or name.
            keys = {
                _EMAIL: _email_key(person.name),
                _SID: _sid_key(person.name),
                "login": folded(person.name),
                **_name_keys(person.name),
            }
        records = self._look_up(keys)
        return _distinct(item for other, item in records if not _contradict(person, other))

    def _look_up(self, keys: dict[str, str]) -> list[tuple[Person, T]]:
        return [record for kind, key in keys.items() if key for record in self._records[kind, key]]


def by_person(records: Iterable[tuple[Person, T]]) -> list[tuple[Person, list[T]]]:
    """Each person once, in order of first appearance, with every item that is theirs."""
    groups: list[tuple[Person, list[T]]] = []
    seen: Directory[list[T]] = Directory()
    for person, item in records:
        if known := seen.certain(person):
            items = known[0]
        else:
            items = []
            groups.append((person, items))
        seen.add(person, items)
        items.append(item)
    return [(person, _distinct(items)) for person, items in groups]


def _contradict(one: Person, other: Person) -> bool:
    """An email or a student id may be mistyped, so it parts two records only if the names do."""
    mine, theirs = one.ids, other.ids
    differing = {kind for kind in mine.keys() & theirs.keys() if mine[kind] != theirs[kind]}
    if differing - {_EMAIL, _SID}:
        return True
    return bool(differing) and _name_in_any_order(one.name) != _name_in_any_order(other.name)


def _distinct(items: Iterable[T]) -> list[T]:
    return list({id(item): item for item in items}.values())


def _email_key(typed: str) -> str:
    return folded(typed) if "@" in typed else ""


def _sid_key(typed: str) -> str:
    """Excel drops an id's leading zeros, and pandas adds .0 to it."""
    return "" if is_placeholder(typed) else folded(typed).removesuffix(".0").lstrip("0")


def _name_key(name: str) -> str:
    """The same for "Ada Lovelace" and "ada_lovelace", but not for "Li Wei" and "Wei Li"."""
    return folded(name.replace("_", " "))


def _name_keys(name: str) -> dict[str, str]:
    """In file names, Canvas has "lovelaceada" for "Lovelace, Ada", and Moodle "OBrien"."""
    return {"name": _name_in_any_order(name), "letters": "".join(_name_words(name))}


def _name_in_any_order(name: str) -> str:
    """The same for "Lovelace, Ada" and "ada_lovelace"."""
    return " ".join(sorted(_name_words(name)))


def _name_words(name: str) -> list[str]:
    # Only punctuation splits words. A regular expression's \w would drop Hindi and Thai vowels.
    spaced = (" " if unicodedata.category(c).startswith("P") else c for c in folded(name))
    return "".join(spaced).split()
