"""Reading the class, and whatever it is compared with, into features that can be scored."""

import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from droidlab.term.records import GradedSubmission
from droidlab.term.similarity.code import OTHER_CELLS, Block, assigned_texts, blocks_in, by_answer
from droidlab.term.similarity.pieces import ERRORS, OUTPUT, Piece, Topic, feature, written_pieces
from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.intake import MB, SubmittedFile, Upload, open_submission
from droidlab_autograder.zip_layout import SKELETON, read_manifest
from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import MAX_NOTEBOOK_BYTES, notebook_cells, script_cells
from droidlab_leaderboard.classroom.export import open_export
from droidlab_leaderboard.classroom.export_systems import Reading
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.entries import predictions_in

MAX_FILES_OF_A_TYPE = 10


@dataclass
class ComparedSubmission:
    id: str
    people: list[Person]
    is_in_class: bool = False
    """False for an earlier year's, and for the reference."""
    blocks: list[Block] = field(default_factory=list)
    other_pieces: list[Piece] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What could not be read."""
    pieces: dict[Topic, list[Piece]] = field(default_factory=dict)
    """All its pieces, sorted once the whole class has been read."""
    features: dict[Topic, Array] = field(default_factory=dict)
    """The features of those pieces, without the skeleton's."""


def collect(
    autograder_zip: Path,
    graded: Sequence[GradedSubmission],
    paths: Sequence[Path],
    earlier: Sequence[Path] = (),
    reference: Path | None = None,
) -> list[ComparedSubmission]:
    """The `graded` class, whose files are at `paths`, then the reference and `earlier` exports."""
    reader = _UploadReader(autograder_zip)
    everyone = [
        reader.read(each.id, each.people, path, each)
        for each, path in zip(graded, paths, strict=True)
    ]
    if reference:
        everyone.append(reader.read("(reference)", [Person("The reference")], reference))
    for export in earlier:
        with open_export(export, reading=Reading(reader.manifest.name)) as found:
            everyone += [reader.read(f"{export}/{e.id}", e.people, e.path) for e in found]

    answers = _defined_by_most(everyone) | set(reader.manifest.points)
    skeleton = reader.skeleton()
    _sort_pieces(skeleton, answers, supplied={})
    for submission in everyone:
        _sort_pieces(submission, answers, skeleton.features)
    return everyone


class _UploadReader:
    def __init__(self, autograder_zip: Path) -> None:
        self._zip = autograder_zip
        self.manifest = read_manifest(autograder_zip)
        self._key = AnswerKey.from_zip(autograder_zip) if self.manifest.ranked_file else None

    def read(
        self, name: str, people: list[Person], path: Path, graded: GradedSubmission | None = None
    ) -> ComparedSubmission:
        submission = ComparedSubmission(name, people, is_in_class=graded is not None)
        cells: list[str] = []
        with _noting(submission.problems, ""), open_submission(path) as upload:
            submission.problems += upload.problems
            for suffix in (".ipynb", ".py"):
                for file in upload.with_suffix(suffix)[:MAX_FILES_OF_A_TYPE]:
                    with _noting(submission.problems, f"{file.path.name}: "):
                        cells += _code_in(file)
            self._add_errors(submission, upload)
        self._add_cells(submission, cells, graded)
        return submission

    def skeleton(self) -> ComparedSubmission:
        """Empty for a zip without one. What the whole class shares is ignored in any case."""
        skeleton = ComparedSubmission(SKELETON, [])
        with zipfile.ZipFile(self._zip) as archive:
            if SKELETON in archive.namelist():
                cells = notebook_cells(archive.read(SKELETON))
                self._add_cells(skeleton, [cell.text for cell in cells], None)
        return skeleton

    def _add_cells(
        self, submission: ComparedSubmission, cells: list[str], graded: GradedSubmission | None
    ) -> None:
        submission.blocks = blocks_in(cells)
        texts = assigned_texts(cells, self.manifest.for_staff)
        if graded:
            submission.other_pieces += _wrong_outputs(graded)
            for name in self.manifest.for_staff:
                texts[name] = graded.answer(name).text or texts.get(name, "")
        submission.other_pieces += written_pieces(texts)

    def _add_errors(self, submission: ComparedSubmission, upload: Upload) -> None:
        if not self._key:
            return
        for name in self.manifest.reference_scores:
            files = upload.named(name, self.manifest.aliases.get(name, ()))
            if files and name.endswith(".p"):
                with _noting(submission.problems, f"{files[0].path.name}: "):
                    submission.other_pieces.append(_errors(name, files[0], self._key))


@contextmanager
def _noting(problems: list[str], prefix: str) -> Iterator[None]:
    """A file that cannot be read is listed for staff, and does not stop the search."""
    try:
        yield
    except (UserError, OSError) as error:
        problems.append(f"{prefix}{error}")


def _code_in(file: SubmittedFile) -> list[str]:
    if file.plain_name.endswith(".py"):
        return [cell.text for cell in script_cells(file.plain_name, file.read(MB))]
    return [cell.text for cell in notebook_cells(file.read(MAX_NOTEBOOK_BYTES))]


def _errors(name: str, file: SubmittedFile, key: AnswerKey) -> Piece:
    """A feature for each wrong prediction."""
    predictions = predictions_in([file], key)
    wrong = np.flatnonzero(predictions != key.labels)
    features = wrong * len(key.manifest.classes) + predictions[wrong]
    if np.ptp(predictions) == 0:  # Any broken model gives one class throughout.
        features = features[:0]
    # The text does not say which images were missed, since that would give away their labels.
    text = f"{file.path.name}: {len(wrong):,} errors"
    return Piece(ERRORS, name, text, features, np.zeros(len(features), np.int32))


def _wrong_outputs(graded: GradedSubmission) -> Iterator[Piece]:
    for name, outcome in graded.outcomes.items():
        if outcome.returned_digest:
            found = [(feature(outcome.returned_digest), 0)]
            yield Piece.of(OUTPUT, name, outcome.returned_summary, found)


def _defined_by_most(everyone: list[ComparedSubmission]) -> set[str]:
    """The functions that most of the class defines. Some answers, like training, have no points."""
    counts = Counter(name for each in everyone for name in {b.piece.name for b in each.blocks})
    return {name for name, count in counts.items() if 2 * count > len(everyone)} - {OTHER_CELLS}


def _sort_pieces(
    submission: ComparedSubmission, answers: set[str], supplied: Mapping[Topic, Array]
) -> None:
    submission.pieces = defaultdict(list)
    for piece in [*by_answer(submission.blocks, answers), *submission.other_pieces]:
        submission.pieces[piece.kind, piece.name].append(piece)
    for topic, pieces in submission.pieces.items():
        features = np.concatenate([piece.features for piece in pieces])
        submission.features[topic] = np.setdiff1d(features, supplied.get(topic, features[:0]))
