"""similar.csv, and the page that shows each pair side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from droidlab.term.similarity.scoring import Match, Pair, likeliest_pairs
from droidlab.term.similarity.works import ResultsOf, Work, read_works
from droidlab_autograder.archive import read_manifest
from droidlab_check import atomic
from droidlab_leaderboard.classroom.export import ExportedSubmission
from droidlab_leaderboard.classroom.spreadsheet import write_csv
from droidlab_leaderboard.entries import identities
from droidlab_leaderboard.pages import Pages

MOST_LISTED = 500
MOST_SHOWN = 50
_MOST_NAMED = 6
_WORTH_NAMING = 1
"""A match that adds less to the score is left out of the evidence."""


def write_similar(
    out: Path,
    autograder_zip: Path,
    submissions: Sequence[ExportedSubmission],
    results_of: ResultsOf,
    earlier: Sequence[Path] = (),
    reference: Path | None = None,
    jobs: int = 1,
) -> int:
    """Write similar.csv and similar.html. Returns how many pairs are listed.

    `earlier` are exports of other years, and `reference` is the staff's own submission.
    """
    works = read_works(autograder_zip, submissions, results_of, earlier, reference, jobs)
    features, same_student = [work.features for work in works], _same_student(submissions)
    pairs = likeliest_pairs(features, len(submissions), same_student, MOST_LISTED)
    rows = (
        (works[pair.first].id, works[pair.second].id, round(pair.score, 1), _evidence(pair))
        for pair in pairs
    )
    write_csv(out / "similar.csv", ["first", "second", "score", "evidence"], rows)
    manifest = read_manifest(autograder_zip)
    page = Pages(__package__, title=manifest.title, is_sample=manifest.sample).render(
        "similar.html",
        works=works,
        pairs=pairs,
        most_shown=MOST_SHOWN,
        named=_named,
        in_words=_in_words,
        title_of=_title,
        lines=_lines,
    )
    atomic.write(out / "similar.html", page.encode(errors="replace"), private=True)
    return len(pairs)


def _same_student(submissions: Sequence[ExportedSubmission]) -> set[tuple[int, int]]:
    own = defaultdict(set)
    for number, submission in enumerate(submissions):
        for identity in (name for person in submission.people for name in identities(person)):
            own[identity].add(number)
    return {pair for numbers in own.values() for pair in combinations(sorted(numbers), 2)}


def _named(pair: Pair) -> list[Match]:
    return [match for match in pair.matches if match.score >= _WORTH_NAMING] or pair.matches


def _evidence(pair: Pair) -> str:
    named = _named(pair)
    more = [f"and {len(named) - _MOST_NAMED} more"] if len(named) > _MOST_NAMED else []
    return "; ".join([*map(_in_words, named[:_MOST_NAMED]), *more])


def _title(match: Match) -> str:
    kind, name = match.topic
    return kind.title.format(name)


def _in_words(match: Match) -> str:
    others = {0: "nobody else", 1: "1 other"}.get(match.others, f"{match.others} others")
    return f"{_title(match)} ({match.overlap:.0%} alike, {others} as close)"


def _lines(work: Work, match: Match) -> Iterator[tuple[str, bool]]:
    """Each line to show, and whether it holds something rare that the other has too."""
    pieces = work.pieces[match.topic]
    marked = [set(piece.lines[np.isin(piece.features, match.rare_features)]) for piece in pieces]
    for piece, rare in zip(pieces, marked, strict=True):
        if rare or not any(marked):
            lines = [(line, n in rare) for n, line in enumerate(piece.text.split("\n"))]
            yield from (line for line in lines if line[1] or not piece.kind.is_list)
