"""An unpacked autograder.zip: the judge that has the solution and the hidden data."""

import hmac
import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_autograder import zip_layout
from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.student.child_link import Children
from droidlab_autograder.student.notebook_run import NotebookRun, Stop
from droidlab_autograder.student.own_code import Mistaken, OwnLink, Remembering
from droidlab_autograder.work import Work, folder_files, zipped_files
from droidlab_check.array_type import Array
from droidlab_check.imported.files import Files, FilesForTests
from droidlab_check.judge import Judge
from droidlab_check.notebook.cells import Cell
from droidlab_check.questions import Check
from droidlab_check.remote.code import Code, Solution
from droidlab_check.run import CheckRun, Place, Symptom

CODE = "code.json"
"""In the solution's folder: its `cells`, the `stops` of its questions, and the known `mistakes`."""


@dataclass(frozen=True)
class KnownMistake:
    """A `@wrong` that has a message."""

    message: str
    names: list[str]
    definitions: str
    """The code of its functions or classes, which are run on top of the solved notebook."""
    cells: dict[str, str]
    """For any other mistake: by place, the cells that differ. It needs a run of its own."""
    files: dict[str, str]


class AutograderJudge(Judge):
    has_solution = True

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._children: Children | None = None
        self._variables: dict[Check, dict[str, Any]] = {}
        """The solution's variables, which are the same for every submission."""

    @contextmanager
    def running(self, children: Children) -> Iterator[None]:
        """Within it, the solved notebook runs in children like these, as far as checks need it.

        Each submission gets a fresh run, unless a proof has one going for all of its samples.
        """
        with ExitStack() as stack:
            if self._children is None:
                self._children = replace(children, memory_bytes=2 * children.memory_bytes)
                stack.callback(setattr, self, "_children", None)
                self._solution = stack.enter_context(self._run_of(self.solved))
                self._spare = stack.enter_context(self._run_of(self.solved))
            yield

    @cached_property
    def key(self) -> AnswerKey:
        return AnswerKey.from_folder(self.folder)

    @cached_property
    def solved(self) -> Work:
        return self._work({}, {})

    @cached_property
    def handout_files(self) -> Files:
        return zipped_files(zipfile.ZipFile(self.folder / zip_layout.HANDOUT))

    @cached_property
    def files_for_tests(self) -> FilesForTests:
        hidden = folder_files(self.folder / zip_layout.HIDDEN_FILES)
        return FilesForTests(self.handout_files, hidden)

    def array(self, name: str) -> Array:
        return np.asarray(np.load(self.folder / "data" / f"{name}.npy", mmap_mode="r"))

    def random(self, subject: str) -> np.random.Generator:
        """The same numbers for the same `subject`, which nobody can foresee without the secret."""
        return np.random.default_rng(list(self._keyed(subject)))

    def seed(self, subject: str) -> int:
        return int.from_bytes(self._keyed(subject))

    def solution(self, check: Check, student: Code) -> Solution:
        connect = partial(self._solution.link_at, self._stop(check.question))
        return Remembering(connect, self.solved.handed_in, self._variables.setdefault(check, {}))

    def understudy(self, question: str) -> Code:
        return Solution(partial(self._spare.link_at, self._stop(question)), self.solved.handed_in)

    def knows_mistakes(self, check: Check) -> bool:
        return any(check.words.intersection(known.names) for known in self._mistakes)

    def known_mistakes(
        self, run: CheckRun, place: Place | None
    ) -> Iterator[tuple[str, list[Symptom]]]:
        """Each mistake is run as far as `place` or, given none, to the end of the check."""
        names = frozenset(self.assignment.in_notebook(*asked) for asked in run.student.names)
        for known in (known for known in self._mistakes if not names.isdisjoint(known.names)):
            work = self._work(known.cells, known.files)
            with ExitStack() as stack:
                is_apart = known.cells or known.files
                notebook = stack.enter_context(self._run_of(work)) if is_apart else self._spare
                connect = partial(notebook.link_at, self._stop(run.check.question))
                student = Mistaken(connect, work.handed_in, known.definitions, self.assignment)
                again = replace(run, student=student, lost=(), stop_at=place)
                again.play()
            yield known.message, again.symptoms

    def _stop(self, question: str) -> Stop:
        cell, call = self._code["stops"].get(question, (len(self.solved.cells), None))
        return Stop(cell, math.inf if call is None else call)

    def _run_of(self, work: Work) -> NotebookRun:
        assert self._children
        return NotebookRun(work, self._children, is_patient=True, link_type=OwnLink)

    def _work(self, changed_cells: dict[str, str], changed_files: dict[str, str]) -> Work:
        cells = [Cell(place, changed_cells.get(place, text)) for place, text in self._code["cells"]]
        files = {**self._scripts, **{name: text.encode for name, text in changed_files.items()}}
        return Work(cells, {**self.handout_files, **files}, lambda name: files[name]())

    @cached_property
    def _scripts(self) -> Files:
        return folder_files(self.folder / zip_layout.SOLUTION / "files")

    @cached_property
    def _mistakes(self) -> list[KnownMistake]:
        return [KnownMistake(**known) for known in self._code["mistakes"]]

    @cached_property
    def _code(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / zip_layout.SOLUTION / CODE).read_bytes()))

    def _keyed(self, subject: str) -> bytes:
        return hmac.digest(bytes.fromhex(self.manifest.input_key), subject.encode(), "sha256")
