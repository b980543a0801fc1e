"""Reading the class, and whatever else it is compared with, into works that can be scored."""

import tempfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from droidlab.term.similarity.code import OTHER_CELLS, by_answer
from droidlab.term.similarity.pieces import Piece, Topic
from droidlab.term.similarity.reading import Contents, Reader, result_pieces
from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.archive import read_manifest
from droidlab_check.array_type import Array
from droidlab_leaderboard.classroom.export import ExportedSubmission, open_export
from droidlab_leaderboard.classroom.people import Person

SKELETON = "skeleton.ipynb"
_SUBMISSIONS_PER_PROCESS = 50
"""With fewer, starting another process costs more than it saves."""

ResultsOf = Callable[[ExportedSubmission], Mapping[str, Any]]


@dataclass(frozen=True)
class Work:
    id: str
    people: list[Person]
    pieces: dict[Topic, list[Piece]]
    features: dict[Topic, Array]
    """Less the skeleton's."""
    problems: list[str]


def read_works(
    autograder_zip: Path,
    submissions: Sequence[ExportedSubmission],
    results_of: ResultsOf,
    earlier: Sequence[Path],
    reference: Path | None,
    jobs: int,
) -> list[Work]:
    """The class comes first, in its order."""
    manifest = read_manifest(autograder_zip)
    key = AnswerKey.from_zip(autograder_zip) if manifest.ranked_file else None
    reader = Reader(key, manifest.aliases, manifest.for_staff)
    sources = [(each.id, each.people, each.path) for each in submissions]
    if reference:
        sources.append(("(reference)", [Person("The reference")], reference))
    with ExitStack() as exports:
        for export in earlier:
            found = exports.enter_context(open_export(export))
            sources += [(f"{export}/{each.id}", each.people, each.path) for each in found]
        parallel = Parallel(min(jobs, len(sources) // _SUBMISSIONS_PER_PROCESS + 1))
        contents = parallel(delayed(reader.read)(path) for *_, path in sources)
    for submission, own in zip(submissions, contents, strict=False):
        known = {(piece.kind, piece.text) for piece in own.pieces}
        graded = result_pieces(results_of(submission))
        own.pieces += [piece for piece in graded if (piece.kind, piece.text) not in known]
    answers = _answer_names(contents) | set(manifest.points)
    supplied = _features(_by_topic(_skeleton(autograder_zip, reader), answers), {})
    return [
        Work(name, people, pieces, _features(pieces, supplied), own.problems)
        for (name, people, _), own in zip(sources, contents, strict=True)
        for pieces in [_by_topic(own, answers)]
    ]


def _skeleton(autograder_zip: Path, reader: Reader) -> Contents:
    """Empty for a zip without one. What the whole class shares is ignored in any case."""
    with zipfile.ZipFile(autograder_zip) as archive, tempfile.TemporaryDirectory() as folder:
        if SKELETON in archive.namelist():
            archive.extract(SKELETON, folder)
        return reader.read(Path(folder))


def _answer_names(everyone: list[Contents]) -> set[str]:
    """What most of the class defines. Some answers, such as training, have no points."""
    counts = Counter(name for own in everyone for name in {b.piece.name for b in own.blocks})
    return {name for name, count in counts.items() if 2 * count > len(everyone)} - {OTHER_CELLS}


def _by_topic(contents: Contents, answers: set[str]) -> dict[Topic, list[Piece]]:
    topics = defaultdict(list)
    for piece in [*by_answer(contents.blocks, answers), *contents.pieces]:
        topics[piece.kind, piece.name].append(piece)
    return dict(topics)


def _features(
    topics: dict[Topic, list[Piece]], supplied: Mapping[Topic, Array]
) -> dict[Topic, Array]:
    return {
        topic: np.setdiff1d(
            np.concatenate([piece.features for piece in pieces]),
            supplied.get(topic, np.empty(0, np.int64)),
        )
        for topic, pieces in topics.items()
    }
