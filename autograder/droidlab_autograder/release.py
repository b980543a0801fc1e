"""An unpacked autograder.zip: the judge that has the solution and the hidden data."""

import hmac
import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_autograder import archive
from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.process import Launcher
from droidlab_autograder.student import own_code
from droidlab_check.judge import Judge
from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.sliced import Sliced
from droidlab_check.notebook.slicing import Source
from droidlab_check.notebook.work import Files, Work, folder_files, zipped_files
from droidlab_check.questions import Assignment, Check
from droidlab_check.remote.code import Code
from droidlab_check.run import Place, Run, Symptom

CODE = "code.json"
"""In the solution's folder: its `cells` and the known `mistakes`."""


@dataclass(frozen=True)
class KnownMistake:
    """A `@wrong` that has a message, with the rest of the solution that it needs."""

    message: str
    names: list[str]
    cells: list[list[str]]
    files: dict[str, str]


class Release(Judge):
    def __init__(self, folder: Path, launcher: Launcher | None = None) -> None:
        super().__init__(folder)
        self.launcher = launcher
        self.lesson = replace(self.lesson, folder=folder / archive.VALUES)
        self._mistaken: dict[int, Work] = {}
        """The known mistakes that have been read so far."""

    @cached_property
    def key(self) -> AnswerKey:
        return AnswerKey.from_folder(self.folder)

    @cached_property
    def solved(self) -> Work:  # type: ignore[override]
        return self._work(self._code["cells"], {})

    def handout_files(self) -> Files:
        return self._handout

    def array(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self.folder / "data" / f"{name}.npy", mmap_mode="r"))

    def random(self, subject: str) -> np.random.Generator:
        """The same numbers for the same `subject`, which nobody can foresee without the secret."""
        return np.random.default_rng(list(self._keyed(subject)))

    def seed(self, subject: str) -> int:
        return int.from_bytes(self._keyed(subject))

    def solution(self, check: Check) -> Code:
        connect = partial(own_code.connect, self.launcher)
        return Sliced(self.solved, check.words, connect, exact=True)

    def knows_mistakes(self, check: Check) -> bool:
        return any(check.words.intersection(known["names"]) for known in self._code["mistakes"])

    def known_mistakes(self, run: Run, place: Place | None) -> Iterator[tuple[str, list[Symptom]]]:
        """With no `place`, each is run to the end of the check."""
        names = frozenset(self.assignment.in_notebook(*asked) for asked in run.student.names)
        for number, known in enumerate(KnownMistake(**known) for known in self._code["mistakes"]):
            if names.isdisjoint(known.names):
                continue
            if (work := self._mistaken.get(number)) is None:
                work = self._mistaken[number] = self._work(known.cells, known.files)
            connect = partial(own_code.connect, self.launcher)
            student = _AsInNotebook(work, run.check.words, connect, exact=True)
            student.assignment = self.assignment
            again = replace(run, student=student, lost=(), stop_at=place, is_told=False)
            again.play()
            yield known.message, again.symptoms

    def _work(self, cells: list[list[str]], changed: dict[str, str]) -> Work:
        files = dict(folder_files(self.folder / archive.SOLUTION / "files"))
        files |= {name: text.encode for name, text in changed.items()}
        source = Source([Cell(place, text) for place, text in cells])
        return Work(source, self.lesson, files, self.handout_files, lambda name: files[name]())

    @cached_property
    def _code(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / archive.SOLUTION / CODE).read_bytes()))

    @cached_property
    def _handout(self) -> Files:
        return zipped_files(zipfile.ZipFile(self.folder / archive.HANDOUT))

    def _keyed(self, subject: str) -> bytes:
        return hmac.digest(bytes.fromhex(self.manifest["input_key"]), subject.encode(), "sha256")


class _AsInNotebook(Sliced):
    """Applies a `@wrong` written for a notebook function to its copy in a script."""

    assignment: Assignment

    def get(self, file: str, name: str) -> Any:
        if name in self.assignment.scripts.get(file, {}).values():
            file, name = "", self.assignment.in_notebook(file, name)
        return super().get(file, name)
