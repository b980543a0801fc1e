"""The kinds of evidence, and the pieces of a submission that are compared."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from droidlab_check.array_type import Array


@dataclass(frozen=True)
class Kind:
    title: str
    """What staff are told. `{}` stands for the piece's name."""
    strength: float
    chance_overlap: float = 0
    """Honest pairs overlap this much, so it counts for nothing."""
    long_match: float = 60
    """The total rarity of shared features from which a match counts as long."""
    is_code: bool = False
    """Code may come from the skeleton, and often matches by chance."""
    is_list: bool = False
    """Whether the page can leave out the lines that are not shared."""


# The figures were fitted on the "faces" classes of benchmarks/copying.py, seeds 0 to 9.
CODE = Kind("code of {}", strength=1, chance_overlap=0.2, is_code=True)
COMMENTS = Kind("comments", strength=0.7, chance_overlap=0.1, is_code=True)
NAMES = Kind("variable names", strength=0.7, chance_overlap=0.3, is_code=True, is_list=True)
WRITTEN = Kind("wording of {}", strength=2.5, chance_overlap=0.2)
LINKS = Kind("the same link", strength=6)
OUTPUT = Kind("the same wrong output from {}", strength=1.5)
ERRORS = Kind("errors in {}", strength=1, chance_overlap=0.5, long_match=15)
WEIGHTS = Kind("weights in {}", strength=4, chance_overlap=0.1)

Topic = tuple[Kind, str]
"""Pieces are compared only with those of the same kind and name."""


@dataclass(frozen=True, eq=False)
class Piece:
    kind: Kind
    name: str
    text: str
    """What the page shows."""
    features: Array
    lines: Array
    """For each feature, the line of `text` that it comes from, counting from 0."""

    @classmethod
    def of(cls, kind: Kind, name: str, text: str, found: Iterable[tuple[int, int]]) -> "Piece":
        """`found` is (feature, line)."""
        features, lines = np.array(list(found), np.int64).reshape(-1, 2).T
        return cls(kind, name, text, features.copy(), lines.astype(np.int32))


def feature(text: str | bytes) -> int:
    """The same in every process, which `hash` of a string is not."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return int.from_bytes(hashlib.blake2b(data, digest_size=7).digest())


def phrases(kind: Kind, name: str, lines: list[str]) -> Piece:
    """Prose, known by its runs of two and three words."""
    found = []
    for number, line in enumerate(lines):
        words = re.findall(r"\w+(?:\.\d+)?", line.casefold())
        runs = (words[i : i + n] for n in (2, 3) for i in range(len(words) - n + 1))
        found += [(feature(" ".join(run)), number) for run in runs]
    return Piece.of(kind, name, "\n".join(lines), found)
