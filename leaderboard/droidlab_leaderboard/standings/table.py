"""Ranking entries on the private part of the test set, and awarding the bonus."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from droidlab_autograder.answer_key import AnswerKey
from droidlab_check.errors import UserError
from droidlab_leaderboard.entries import Entry
from droidlab_leaderboard.ranking import exact_score, places
from droidlab_leaderboard.standings.intervals import Uncertainty


@dataclass(frozen=True)
class Standing:
    entry: Entry
    rank: int
    score: float
    bonus: float
    low: float
    high: float
    """The ends of the score's 95% interval."""
    ahead_of_next: bool | None
    """Whether it can be told apart from the entry below it. None for the last."""
    public_rank: int
    public_score: float
    identical: list[Entry]
    """Every entry with these very predictions, this one included."""


def parse_bonus(typed: str) -> list[float]:
    try:
        points = [float(part) for part in typed.split(",")]
    except ValueError:
        points = [math.nan]
    if not all(0 <= value < math.inf for value in points):
        raise UserError(f"{typed!r} is not a bonus. List the points for each place, as in 5,3,3,1.")
    if points != sorted(points, reverse=True):
        raise UserError(f"The bonus {typed} gives a later place more than an earlier one.")
    return points


def rank_entries(
    entries: Sequence[Entry], key: AnswerKey, bonus: Sequence[float]
) -> list[Standing]:
    """Standings of the entries that have predictions, best first."""
    ranked = [entry for entry in entries if entry.predictions is not None]
    if not ranked:
        return []
    predictions = np.array([entry.predictions for entry in ranked])
    public, private = key.is_public, ~key.is_public
    scores = [exact_score(key.labels[private], row[private]) for row in predictions]
    ranks = places(scores)
    public_ranks = places([exact_score(key.labels[public], row[public]) for row in predictions])
    uncertainty = Uncertainty(key.labels[private], key.groups[private])
    identical = defaultdict(list)
    for entry, row in zip(ranked, predictions, strict=True):
        identical[row.tobytes()].append(entry)
    order = sorted(range(len(ranked)), key=ranks.__getitem__)
    standings = []
    for index, below in zip(order, [*order[1:], None], strict=True):
        own, rank = predictions[index], ranks[index]
        low, high = uncertainty.interval(own[private])
        is_ahead = None
        if below is not None:
            is_ahead = uncertainty.is_clearly_ahead(own[private], predictions[below][private])
        standings.append(
            Standing(
                entry=ranked[index],
                rank=rank,
                score=key.private_score(own),
                bonus=bonus[rank - 1] if rank <= len(bonus) else 0,
                low=low,
                high=high,
                ahead_of_next=is_ahead,
                public_rank=public_ranks[index],
                public_score=key.public_score(own),
                identical=identical[own.tobytes()],
            )
        )
    return standings
