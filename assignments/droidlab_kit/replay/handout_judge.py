"""The judge of `lab.check` and `lab.pack`."""

import pickle
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from droidlab_autograder.work import shortened
from droidlab_check.errors import CannotCheckHere
from droidlab_check.imported.files import Files
from droidlab_check.judge import Judge
from droidlab_check.questions import Check
from droidlab_check.remote.code import Code, Solution
from droidlab_check.run import CheckRun, Place, Symptom
from droidlab_kit.replay.recording import Record, Replay

IN_HANDOUT = "lab_checks"
"""The folder of a handout that holds the judge's files."""
RECORDED = "recorded.p"


@dataclass
class Recorded:
    """What was recorded for one check, on the handout's inputs."""

    solution: Record = field(default_factory=Record)
    mistakes: list[tuple[str, list[Symptom]]] = field(default_factory=list)


class HandoutJudge(Judge):
    SEED = 0

    @cached_property
    def handout_files(self) -> Files:
        paths = {name: self.folder.parent / name for name in self.manifest.data_files}
        files = {name: path.read_bytes for name, path in paths.items() if path.is_file()}
        return shortened(files, self.assignment.shortened)

    def seed(self, subject: str) -> int:
        return self.SEED

    def solution(self, check: Check, student: Code) -> Solution:
        return Replay(self._of(check).solution, student)

    def known_mistakes(self, run: CheckRun, place: Place) -> Iterable[tuple[str, list[Symptom]]]:
        return self._of(run.check).mistakes

    def _of(self, check: Check) -> Recorded:
        if check.hidden:
            raise CannotCheckHere("this check is hidden")
        return self._recorded[self.assignment.checks.index(check)]

    @cached_property
    def _recorded(self) -> dict[int, Recorded]:
        return dict(pickle.loads((self.folder / RECORDED).read_bytes()))
