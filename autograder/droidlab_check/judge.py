"""An assignment's checks with what they need: the solution, the known mistakes and the data.

`AutograderJudge` has the solution itself. `HandoutJudge` has only what was recorded of it.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import CannotCheckHere, NotWritten, Stopped
from droidlab_check.imported.files import Files, FilesForTests
from droidlab_check.manifest import MANIFEST, Manifest
from droidlab_check.notebook.cells import Cell
from droidlab_check.questions import Assignment, Check, Question, load_assignment
from droidlab_check.remote.code import Code, Solution
from droidlab_check.run import CheckRun, Parts, Place, Result, Symptom, diagnose

CHECKS = "checks"
ARRAYS = "data/checks"


class Arrays(Mapping[str, Array]):
    """A folder of `.npy` files, each read only as far as it is used."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __getitem__(self, name: str) -> Array:
        return np.asarray(np.load(self._folder / f"{name}.npy", mmap_mode="c"))

    def __contains__(self, name: object) -> bool:
        return (self._folder / f"{name}.npy").exists()

    def __iter__(self) -> Iterator[str]:
        return (path.stem for path in sorted(self._folder.glob("*.npy")))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Judge(ABC):
    has_solution = False

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = Manifest.from_json((folder / MANIFEST).read_bytes())
        self.data = Arrays(folder / ARRAYS)
        self.outline = self.manifest.outline

    @cached_property
    def assignment(self) -> Assignment:
        """As checks.py declares it, with what the course has changed."""
        return replace(
            load_assignment(self.folder / CHECKS, self.manifest.name),
            changed_points=self.manifest.changed_points,
            daily_attempts=self.manifest.daily_attempts,
            visibility=self.manifest.visibility,
            ranked_file=self.manifest.ranked_file,
        )

    @cached_property
    def files_for_tests(self) -> FilesForTests:
        return FilesForTests(self.handout_files)

    def questions_named(self, name: str) -> list[Question]:
        """What `lab.check(name)` checks: that question, or all that ask for that answer."""
        questions = self.assignment.coded
        if name in questions:
            return [questions[name]]
        return [q for q in questions.values() if name in q.words and name in self.outline.answers]

    def judge(self, check: Check, student: Code, seed: int) -> Result:
        run = self.run_of(check, student, seed)
        return self.diagnosed(run, run.result())

    def run_of(
        self, check: Check, student: Code, seed: int, lost: Collection[str] = ()
    ) -> CheckRun:
        solution = self.solution(check, student)
        results, files = self.outline.results, self.files_for_tests
        return CheckRun(check, student, solution, seed, self.data, lost, results, files)

    def without_free_marks(self, question: str, parts: Parts, cells: Sequence[Cell]) -> Parts:
        """The results, but none passes if the answer is blank. `cells` are those that were run."""
        shares = [result.share if isinstance(result, Result) else 0 for _, result in parts]
        if not self.outline.is_left_blank(question, shares, cells):
            return parts
        return [
            (check, Result.of(NotWritten(f"{question} is not written yet."))) for check, _ in parts
        ]

    def diagnosed(self, run: CheckRun, result: Result) -> Result:
        """The run's result, with the message of a known mistake if it matches one."""
        if not ((mistake := result.mistake) and mistake.symptom):
            return result
        if not isinstance(mistake, Stopped):
            diagnose(mistake, self.known_mistakes(run, mistake.symptom.place))
        mistake.symptom = replace(mistake.symptom, got=None)  # It may be large.
        return replace(result, feedback=mistake.feedback)

    def understudy(self, question: str) -> Code:
        """The solution in another process, to stand where a student's code would."""
        raise CannotCheckHere("the handout has no solution")

    @cached_property
    @abstractmethod
    def handout_files(self) -> Files:
        """The data that lies beside a notebook when it is graded."""

    @abstractmethod
    def seed(self, subject: str) -> int: ...

    @abstractmethod
    def solution(self, check: Check, student: Code) -> Solution: ...

    @abstractmethod
    def known_mistakes(self, run: CheckRun, place: Place) -> Iterable[tuple[str, list[Symptom]]]:
        """Each `@wrong`'s message, and the symptoms that it shows on the failed run's inputs."""
