"""Everything in one submission that can be compared with another."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from droidlab.term.similarity.code import Block, read_code, texts_in
from droidlab.term.similarity.pieces import ERRORS, LINKS, OUTPUT, WRITTEN, Piece, feature, phrases
from droidlab.term.similarity.weights import weights_piece
from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.intake import MB, SubmittedFile, Upload, open_submission
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import MAX_NOTEBOOK_BYTES, notebook_cells, script_cells
from droidlab_leaderboard.entries import predictions_in

MAX_FILES_OF_A_TYPE = 10
_LINK = re.compile(r"(?:https?://|\b(?=youtu\.be/|drive\.google\.|www\.))(?:www\.)?(\S+)", re.I)
_HOSTED_FILE = re.compile(r"(?:/d/|/folders/|/shorts/|youtu\.be/|[?&](?:v|id)=)([\w-]{10,})")
_WORDS_BESIDE_A_LINK = 8
"""With more, the link is a source that the answer cites, which anyone may share."""


@dataclass
class Contents:
    blocks: list[Block] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What could not be compared."""


@dataclass(frozen=True)
class Reader:
    key: AnswerKey | None
    aliases: Mapping[str, Sequence[str]]
    written_names: Sequence[str]
    """The variables that hold written answers and links."""

    def read(self, path: Path) -> Contents:
        contents, cells = Contents(), []

        def attempt(file: SubmittedFile, read: Callable[[SubmittedFile], Any]) -> list[Any]:
            try:
                return [read(file)]
            except UserError as error:
                contents.problems.append(f"{file.path.name}: {error}")
                return []

        try:
            with open_submission(path) as submission:
                contents.problems += submission.problems
                for file in _with_suffix(submission, ".ipynb", ".py"):
                    cells += [cell for found in attempt(file, _cells) for cell in found]
                for file in _with_suffix(submission, ".keras", ".h5"):
                    contents.pieces += attempt(file, weights_piece)
                for name in self.key.reference_scores if self.key else ():
                    if name.endswith(".p"):
                        for file in submission.named(name, self.aliases.get(name, ()))[:1]:
                            contents.pieces += attempt(file, partial(self._errors, name))
        except (UserError, OSError) as error:
            contents.problems.append(str(error))
        contents.blocks, pieces = read_code(cells)
        texts = texts_in(cells, self.written_names)
        contents.pieces += [*pieces, *written_pieces(texts)]
        return contents

    def _errors(self, name: str, file: SubmittedFile) -> Piece:
        assert self.key
        predictions = predictions_in([file], self.key)
        wrong = np.flatnonzero(predictions != self.key.labels)
        features = wrong * len(self.key.classes) + predictions[wrong]
        # Which images were missed is not shown, since that would give away their labels.
        text = f"{file.path.name}: {len(wrong):,} errors"
        if np.ptp(predictions) == 0:  # Any broken model gives one class throughout.
            features = features[:0]
        return Piece(ERRORS, name, text, features, np.zeros(len(features), np.int32))


def _with_suffix(submission: Upload, *suffixes: str) -> list[SubmittedFile]:
    return [file for end in suffixes for file in submission.with_suffix(end)[:MAX_FILES_OF_A_TYPE]]


def _cells(file: SubmittedFile) -> list[str]:
    if file.plain_name.endswith(".py"):
        return [cell.text for cell in script_cells(file.plain_name, file.read(MB))]
    return [cell.text for cell in notebook_cells(file.read(MAX_NOTEBOOK_BYTES))]


def result_pieces(results: Mapping[str, Any]) -> Iterator[Piece]:
    """What only the grader knows: wrong outputs, and written answers however they were made."""
    for test in results.get("tests", []):
        if returned := test.get("extra_data", {}).get("returned"):
            found = [(feature(returned["digest"]), 0)]
            yield Piece.of(OUTPUT, test["name"], returned["summary"], found)
    yield from written_pieces(results.get("extra_data", {}).get("for_staff", {}))


def written_pieces(answers: Mapping[str, str]) -> Iterator[Piece]:
    for name, text in answers.items():
        links = _LINK.findall(text)
        if links and len(_LINK.sub("", text).split()) <= _WORDS_BESIDE_A_LINK:
            yield Piece.of(LINKS, "", text, [(feature(_target(link)), 0) for link in links])
        elif text.strip():
            yield phrases(WRITTEN, name, re.split(r"(?<=[.!?]) ", " ".join(text.split())))


def _target(link: str) -> str:
    """Drive and YouTube have several addresses for one file."""
    hosted = _HOSTED_FILE.search(link)
    return hosted[1] if hosted else link.partition("#")[0].rstrip("/.,)")
