"""Keeping names, emails and student ids off pages that anyone may read."""

import re
import unicodedata
from collections.abc import Collection
from itertools import combinations

from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.text import plain, unaccented, words

_SHORTEST_FRAGMENT = 4
"""A shorter id counts only as a whole word, or student 2 would hide R2D2."""
_SHORTEST_NAME = 6
"""A shorter name may be part of an ordinary word."""


class Identifiers:
    """These people's emails and ids, and anything shaped like one."""

    def __init__(self, people: Collection[Person]) -> None:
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
    """These people's logins and full names: in any order, run together, or without accents."""

    def __init__(self, people: Collection[Person]) -> None:
        names = [parts for person in people if (parts := words(unaccented(person.name)))]
        self._word_sets = {frozenset(parts) for parts in names}
        self._known = {plain(person.email.partition("@")[0]) for person in people} - {""}
        for parts in names:
            self._known.add("".join(parts))
            if len(parts) > 1:
                self._known |= {parts[0] + parts[-1], parts[-1] + parts[0]}

    def appear_in(self, name: str) -> bool:
        found = words(unaccented(name))
        joined = "".join(found)
        spans = combinations(range(len(joined) + 1), 2)
        fragments = {joined[start:end] for start, end in spans if end - start >= _SHORTEST_NAME}
        candidates = {joined, re.sub(r"\d", "", joined), *fragments}
        return bool(self._known & candidates) or any(s.issubset(found) for s in self._word_sets)
