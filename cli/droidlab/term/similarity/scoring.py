"""How much two submissions' likeness exceeds what the rest of the class shows.

On each topic, a pair's overlap is the share of their features that both have, with each feature
weighed by its rarity. Overlap counts for more the fewer others come as close, and the longer the
match. So a one-line answer that half the class gave adds almost nothing.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from droidlab.term.similarity.pieces import EvidenceKind, Topic
from droidlab_check.array_type import Array

_COMMON = 0.8
"""A feature is ignored if more than this share of the class has it."""
_FULL_OVERLAP = 0.9
"""This overlap gets the full score, since a disguised copy keeps about this much."""
_COINCIDENCE = 1
"""This is taken off each match's score, or an honest pair's many weak matches would add up."""
_LEVELS = 20
"""Overlap is counted in this many steps. One that is a step lower is taken to be as close."""
_ROWS_AT_ONCE = 250

Features = Mapping[Topic, Array]
"""One submission's features, without repeats."""


@dataclass(frozen=True)
class Match:
    topic: Topic
    score: float
    overlap: float
    others: int
    """How many more submissions come as close to one of the two."""
    rare_features: Array
    """The features that both have, and few others."""


@dataclass(frozen=True)
class Pair:
    first: int
    second: int
    matches: list[Match]
    """Strongest first."""

    @property
    def score(self) -> float:
        return sum(match.score for match in self.matches)


def likeliest_pairs(
    submissions: Sequence[Features],
    current: int,
    ignored: Collection[tuple[int, int]],
    most: int,
) -> list[Pair]:
    """Pairs with at least one of the first `current` submissions, apart from the `ignored`."""
    topics = [
        _TopicComparison(topic, submissions)
        for topic in dict.fromkeys(t for w in submissions for t in w)
    ]
    topics = [topic for topic in topics if len(topic.features)]
    totals = np.zeros((len(submissions), len(submissions)), np.float32)
    for rows in np.array_split(np.arange(len(submissions)), len(submissions) // _ROWS_AT_ONCE + 1):
        totals[rows] = sum(topic.compare(rows)[0] for topic in topics)
    totals = np.triu(totals + totals.T, 1)[:current] / 2
    for pair in ignored:
        totals[pair] = 0
    # A larger class has more chance matches, so the threshold grows with it.
    found = np.argwhere(totals >= 2 * np.log(max(len(submissions), 50)))
    found = found[np.argsort(-totals[*found.T], kind="stable")[:most]]
    matches = [topic.matches(found) for topic in topics]
    return [
        Pair(first, second, sorted(filter(None, own), key=lambda match: -match.score))
        for (first, second), *own in zip(found.tolist(), *matches, strict=True)
    ]


class _TopicComparison:
    """The whole class, on one topic."""

    def __init__(self, topic: Topic, submissions: Sequence[Features]) -> None:
        self._topic, self._kind = topic, topic[0]
        # A small class is taken to be part of a larger one, or nothing in it would be rare.
        self._size = max(len(submissions), 8 if self._kind.is_code else 50)
        self._held = [each.get(topic, np.empty(0, np.int64)) for each in submissions]
        rows = np.repeat(np.arange(len(submissions)), [len(held) for held in self._held])
        features, columns, holders = np.unique(
            np.concatenate(self._held), return_inverse=True, return_counts=True
        )
        rarity = np.log((self._size - 1) / np.maximum(holders - 1, 1), dtype=np.float32)
        rarity[holders > _most_holders(self._kind, len(submissions))] = 0
        self._totals = np.maximum(
            np.bincount(rows, rarity[columns], len(submissions)), 1e-9
        ).astype("f4")
        is_shared = (holders > 1) & (rarity > 0)
        self.features = features[is_shared]
        self._rare = features[is_shared & (holders <= max(self._size / 10, 3))]
        matrix = sparse.csc_array(
            (np.sqrt(rarity)[columns], (rows, columns)), (len(submissions), len(features))
        )
        # Features that many share are multiplied as a dense matrix, which is far faster.
        is_frequent = holders > self._size / 20
        self._frequent = matrix[:, is_shared & is_frequent].toarray()
        self._infrequent = matrix[:, is_shared & ~is_frequent].tocsr()

    def compare(self, rows: Array) -> tuple[Array, Array, Array]:
        """For these submissions against all: the score, the overlap, and how many come as close."""
        shared = self._frequent[rows] @ self._frequent.T
        shared += (self._infrequent[rows] @ self._infrequent.T).toarray()
        shared[np.arange(len(rows)), rows] = 0
        own = self._totals[rows, None]
        # The shorter one's size weighs most in the divisor, so padding a copy does not hide it.
        overlap = shared / np.sqrt(np.minimum(own, self._totals) * np.sqrt(own * self._totals))
        crowd = _crowds(overlap)
        chance = self._kind.chance_overlap
        closeness = np.clip((overlap - chance) / (_FULL_OVERLAP - chance), 0, 1)
        length = 1 + np.log1p(shared / self._kind.long_match) / crowd
        score = self._kind.strength * closeness * np.log((self._size - 1) / crowd) * length
        return np.maximum(score - _COINCIDENCE, 0), overlap, crowd

    def matches(self, pairs: Array) -> list[Match | None]:
        rows, places = np.unique(pairs, return_inverse=True)
        score, overlap, crowd = (values[places, pairs[:, ::-1]] for values in self.compare(rows))
        return [
            Match(
                self._topic,
                float(score[n].mean()),
                float(overlap[n].mean()),
                int(crowd[n].max()) - 1,
                self._rare_in_both(first, second),
            )
            if score[n].any()
            else None
            for n, (first, second) in enumerate(pairs)
        ]

    def _rare_in_both(self, first: int, second: int) -> Array:
        both = np.intersect1d(self._held[first], self._held[second], assume_unique=True)
        return both[np.isin(both, self._rare, assume_unique=True)]


def _most_holders(kind: EvidenceKind, class_size: int) -> float:
    """How many may share a feature that counts. Code that a tiny class shares may be supplied."""
    return max(_COMMON * class_size, 0 if kind.is_code else 4)


def _crowds(overlap: Array) -> Array:
    """For each overlap, how many in its row are about as large. At least 1."""
    levels = np.rint(overlap * _LEVELS).astype(np.int32)
    crowds = np.empty_like(overlap)
    for row, level in enumerate(levels):
        at_least = np.bincount(level, minlength=_LEVELS + 1)[::-1].cumsum()[::-1]
        crowds[row] = at_least[np.maximum(level - 1, 0)]
    return crowds.clip(1, max(overlap.shape[1] - 1, 1))
