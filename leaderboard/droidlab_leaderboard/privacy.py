"""Keeping names, emails and student ids off pages that anyone may read."""

import re
import unicodedata
from collections.abc import Iterable

from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.text import plain, words

_SHORTEST_FRAGMENT = 4
"""A shorter id counts only as a whole word, or student 2 would hide R2D2."""


class Identifiers:
    """These people's emails and ids, and anything shaped like one."""

    def __init__(self, people: Iterable[Person]) -> None:
        self._known = {plain(text) for p in people for text in (p.sid, p.email)} - {""}
        self._lengths = {len(text) for text in self._known if len(text) >= _SHORTEST_FRAGMENT}

    def appear_in(self, name: str) -> bool:
        joined = plain(name)
        fragments = {joined[i : i + n] for n in self._lengths for i in range(len(joined))}
        return bool(
            "@" in unicodedata.normalize("NFKC", name)
            or re.search(r"\d{5}", joined)
            or self._known & {joined, *words(name), *fragments}
        )


class Names:
    """These people's names, in any order of their words."""

    def __init__(self, people: Iterable[Person]) -> None:
        self._known = {frozenset(words(person.name)) for person in people} - {frozenset()}
        self._joined = {plain(person.name) for person in people}

    def appear_in(self, name: str) -> bool:
        found = set(words(name))
        if not found:
            return False
        return plain(name) in self._joined or any(known <= found for known in self._known)
