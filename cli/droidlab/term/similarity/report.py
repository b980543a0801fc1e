"""similar.csv, and the page that shows each pair side by side."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from droidlab.term.similarity.collecting import ComparedSubmission
from droidlab.term.similarity.scoring import Match, Pair, likeliest_pairs
from droidlab_check import atomic
from droidlab_check.manifest import Manifest
from droidlab_leaderboard.classroom.people import by_person
from droidlab_leaderboard.classroom.spreadsheet import write_csv
from droidlab_leaderboard.classroom.text import some_of
from droidlab_leaderboard.pages import Pages

LIKELY_COPY = 30
"""Pairs score up to about 25 by chance."""
MOST_LISTED = 500
MOST_SHOWN = 50
_MOST_NAMED = 6
_WORTH_NAMING = 1
"""A match that adds less to the score is left out of the evidence."""


def write_similar(
    out: Path, manifest: Manifest, compared: Sequence[ComparedSubmission]
) -> list[tuple[str, str, float]]:
    """Write similar.csv and similar.html. Returns each pair's ids and score."""
    in_class = [submission for submission in compared if submission.is_in_class]
    features = [submission.features for submission in compared]
    pairs = likeliest_pairs(features, len(in_class), _by_one_student(in_class), MOST_LISTED)
    listed = [(compared[p.first].id, compared[p.second].id, round(p.score, 1)) for p in pairs]
    rows = ((*row, _evidence(pair)) for row, pair in zip(listed, pairs, strict=True))
    write_csv(out / "similar.csv", ["first", "second", "score", "evidence"], rows)
    page = Pages(__package__, title=manifest.title, is_sample=manifest.sample).render(
        "similar.html",
        compared=compared,
        pairs=pairs,
        most_shown=MOST_SHOWN,
        named=_named,
        in_words=_in_words,
        title_of=_title,
        lines=_lines,
    )
    atomic.write(out / "similar.html", page.encode(errors="replace"), private=True)
    return listed


def _by_one_student(submissions: Sequence[ComparedSubmission]) -> set[tuple[int, int]]:
    """The positions of each two submissions that have a student in common."""
    students = by_person(
        (p, number) for number, each in enumerate(submissions) for p in each.people
    )
    return {pair for _, numbers in students for pair in combinations(numbers, 2)}


def _named(pair: Pair) -> list[Match]:
    return [match for match in pair.matches if match.score >= _WORTH_NAMING] or pair.matches


def _evidence(pair: Pair) -> str:
    return some_of([_in_words(match) for match in _named(pair)], _MOST_NAMED, "; ")


def _title(match: Match) -> str:
    kind, name = match.topic
    return kind.title.format(name)


def _in_words(match: Match) -> str:
    others = {0: "nobody else", 1: "1 other"}.get(match.others, f"{match.others} others")
    return f"{_title(match)} ({match.overlap:.0%} alike, {others} as close)"


def _lines(submission: ComparedSubmission, match: Match) -> Iterator[tuple[str, bool]]:
    """Each line to show, and whether it holds something rare that the other has too."""
    pieces = submission.pieces[match.topic]
    marked = [set(piece.lines[np.isin(piece.features, match.rare_features)]) for piece in pieces]
    for piece, rare in zip(pieces, marked, strict=True):
        if rare or not any(marked):
            yield from ((line, n in rare) for n, line in enumerate(piece.text.split("\n")))
